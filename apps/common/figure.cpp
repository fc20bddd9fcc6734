#include "common/figure.hpp"

#include <array>
#include <cerrno>
#include <cstring>

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <orrery/core/error.hpp>
#include <orrery/core/io/file.hpp>

#include "common/interrupt.hpp"
#include "common/progress.hpp"

namespace orrery::app {
namespace fs = std::filesystem;
namespace {

// Returns the picture, or nothing after a failure. Gnuplot would not report a full disk, so it writes to a
// pipe. It runs without a shell, and a `quiet` run shows no messages.
std::string run_gnuplot(const fs::path& folder, std::string script, bool quiet) {
  std::array<int, 2> pipe{};
  if (::pipe2(pipe.data(), O_CLOEXEC) != 0)
    throw Error(fmt::format("cannot run gnuplot: {}", std::strerror(errno)));
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, pipe[1], STDOUT_FILENO);
  if (quiet) posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());
  std::string program = "gnuplot";
  std::string without_user_settings = "--default-settings";
  const std::array<char*, 4> arguments{program.data(), without_user_settings.data(), script.data(), nullptr};
  pid_t child = 0;
  const int error = posix_spawnp(&child, program.c_str(), &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  ::close(pipe[1]);
  std::string picture;
  std::array<char, 65536> block;
  for (ssize_t count = 0; (count = ::read(pipe[0], block.data(), block.size())) > 0;)
    picture.append(block.data(), count);
  ::close(pipe[0]);
  int status = 0;
  return error == 0 && waitpid(child, &status, 0) == child && status == 0 ? picture : "";
}

}  // namespace

std::string gnuplot_text(std::string_view text) {
  // Between single quotes, gnuplot cannot read a quote at the start or two together. The terminal is set to
  // take no markup.
  std::string quoted = "\"";
  for (const char letter : text) {
    if (letter == '"') {
      quoted += "\\\"";
    } else if (letter == '\\' || letter == '`' || letter == '@') {
      quoted += fmt::format("\\{:o}", int{letter});
    } else {
      quoted += static_cast<unsigned char>(letter) < ' ' ? ' ' : letter;
    }
  }
  return quoted + '"';
}

std::string draw(const Figure& figure, const fs::path& folder) {
  const std::string table = figure.name + ".csv";
  const std::string script = figure.name + ".gp";
  const std::string terminal =
      figure.frame_seconds > 0
          ? fmt::format("gif animate delay {:.0f} font 'sans-serif,12'", 100 * figure.frame_seconds)
          : "svg dynamic font 'sans-serif,14'";
  io::write_table(folder / table, figure.data);
  io::write_file(folder / script, fmt::format(R"(# To draw this again: gnuplot {0}.gp > {5}
set encoding utf8
set terminal {6} size {1},{2} noenhanced background '#ffffff'
set datafile separator comma
set datafile columnheaders
set tics out nomirror scale 0.6
set key Left reverse samplen 2
data = {3}
{4})",
                                              figure.name, figure.width, figure.height, gnuplot_text(table),
                                              figure.script, figure.picture_name(), terminal));

  // Gnuplot always announces an animation's number of frames.
  std::string picture = run_gnuplot(folder, script, figure.frame_seconds > 0);
  throw_if_interrupted();  // Ctrl-C reaches gnuplot too.
  if (picture.empty()) {
    fs::remove(folder / figure.picture_name());
    note(fmt::format("gnuplot is missing or failed, so {} is not drawn; its data and script are saved",
                     figure.picture_name()));
  } else {
    io::write_file(folder / figure.picture_name(), picture);
  }
  return picture;
}

}  // namespace orrery::app
