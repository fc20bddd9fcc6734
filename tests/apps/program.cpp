#include "program.hpp"

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <iterator>
#include <sstream>
#include <thread>
#include <utility>
#include <vector>

#include <boost/test/unit_test.hpp>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <orrery/core/io/file.hpp>

namespace orrery::testing {
namespace fs = std::filesystem;
namespace {

pid_t start(int ranks, const std::string& arguments, const char* out, const char* err) {
  std::vector<std::string> words{ORRERY_PROGRAM};
  if (ranks > 1) words = {"mpirun", "-n", std::to_string(ranks), ORRERY_PROGRAM};
  std::istringstream stream(arguments);
  std::copy(std::istream_iterator<std::string>(stream), {}, std::back_inserter(words));
  std::vector<char*> pointers(words.size() + 1, nullptr);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, out, O_WRONLY | O_CREAT | O_TRUNC, 0600);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, err, O_WRONLY | O_CREAT | O_TRUNC, 0600);
  pid_t child = 0;
  const int error = posix_spawnp(&child, pointers[0], &actions, nullptr, pointers.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  BOOST_TEST_REQUIRE(error == 0);
  return child;
}

Finished wait_for(pid_t child, const char* out, const char* err) {
  int status = 0;
  waitpid(child, &status, 0);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), io::read_file(out),
          io::read_file(err)};
}

bool holds_saved_work(const fs::path& workspace) {
  std::error_code ignored;
  return std::ranges::any_of(fs::directory_iterator(workspace, ignored), [](const fs::path& file) {
    return file.extension() == ".float64" || file.extension() == ".npy" || file.extension() == ".safetensors";
  });
}

}  // namespace

Program::Program() : home_(fs::current_path()) {
  std::string name = fs::temp_directory_path() / "orrery-test-XXXXXX";
  BOOST_TEST_REQUIRE((::mkdtemp(name.data()) != nullptr));
  folder_ = name;
  fs::current_path(folder_);
}

Program::~Program() {
  kill_frozen();
  std::error_code ignored;
  fs::current_path(home_, ignored);
  fs::remove_all(folder_, ignored);
}

Finished Program::run(const std::string& arguments) {
  return wait_for(start(ranks, arguments, "stdout.txt", "stderr.txt"), "stdout.txt", "stderr.txt");
}

app::Json Program::json(const std::string& arguments) {
  const Finished finished = run(arguments + " --json");
  BOOST_TEST_REQUIRE(finished.status == 0, arguments << ": " << finished.err);
  return app::Json::parse(finished.out, arguments);
}

void Program::check_refused(const std::string& arguments, std::string_view cause) {
  const Finished finished = run(arguments);
  BOOST_TEST((finished.status == 2 && contains(finished.err, cause) && finished.out.empty()),
             arguments << "\n  expected: " << cause << "\n  got " << finished.status << ": " << finished.err);
}

void Program::start_and_freeze(const std::string& arguments, const fs::path& workspace) {
  const pid_t child = start(ranks, arguments, "frozen-stdout.txt", "frozen-stderr.txt");
  while (!holds_saved_work(workspace)) {
    BOOST_TEST_REQUIRE(waitpid(child, nullptr, WNOHANG) == 0, "ended before saving anything: " << arguments);
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  frozen_ = child;
  ::kill(child, SIGSTOP);
}

Finished Program::signal_frozen(int number) {
  ::kill(frozen_, number);
  ::kill(frozen_, SIGCONT);
  return wait_for(std::exchange(frozen_, 0), "frozen-stdout.txt", "frozen-stderr.txt");
}

void Program::kill_frozen() {
  if (frozen_ == 0) return;
  ::kill(frozen_, SIGKILL);
  waitpid(frozen_, nullptr, 0);
  frozen_ = 0;
}

}  // namespace orrery::testing
