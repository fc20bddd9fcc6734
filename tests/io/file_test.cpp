#include <array>
#include <csignal>

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/support.hpp"

using namespace orrery;
using namespace orrery::io;
using namespace orrery::io::testing;
namespace fs = std::filesystem;

namespace {

std::string descriptor_path(int descriptor) { return "/dev/fd/" + std::to_string(descriptor); }

Index entries_in(const fs::path& folder) { return std::distance(fs::directory_iterator(folder), {}); }

// While it lives, writes fail part of the way through, as on a full disk.
class FileSizeLimit {
 public:
  explicit FileSizeLimit(rlim_t bytes) : old_handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    ::getrlimit(RLIMIT_FSIZE, &old_limit_);
    const rlimit limit{bytes, old_limit_.rlim_max};
    ::setrlimit(RLIMIT_FSIZE, &limit);
  }
  ~FileSizeLimit() {
    ::setrlimit(RLIMIT_FSIZE, &old_limit_);
    std::signal(SIGXFSZ, old_handler_);
  }

 private:
  void (*old_handler_)(int);
  rlimit old_limit_{};
};

// Permissions do not bind root, so while this lives root acts as the user `nobody`.
struct OrdinaryUser {
  OrdinaryUser() {
    if (::getuid() == 0 && ::setresuid(65534, 65534, 0) != 0) throw Error("cannot stop being root");
  }
  ~OrdinaryUser() {
    if (was_root && ::setresuid(0, 0, 0) != 0) std::abort();
  }

  bool was_root = ::getuid() == 0;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(files, Scratch)

BOOST_AUTO_TEST_CASE(writes_of_any_size_arrive_in_order) {
  std::mt19937_64 random(3);
  std::string expected;
  OutputFile file(path("out"));
  for (int piece = 0; piece < 100; ++piece) {
    const std::string bytes(random() % (std::size_t{1} << piece % 21), static_cast<char>(piece));
    file.write(bytes);
    expected += bytes;
  }
  file.commit();
  BOOST_TEST((contents(path("out")) == expected));
  BOOST_TEST((read_file(path("out")) == expected));
  BOOST_TEST(entries_in(folder) == 1);
}

BOOST_AUTO_TEST_CASE(reads_a_pipe) {
  std::array<int, 2> ends{};
  BOOST_TEST_REQUIRE(::pipe(ends.data()) == 0);
  write_file(descriptor_path(ends[1]), "piped");
  ::close(ends[1]);
  BOOST_TEST(read_file(descriptor_path(ends[0])) == "piped");
  ::close(ends[0]);
}

BOOST_AUTO_TEST_CASE(reading_names_the_file_and_cause) {
  check_refused([&] { read_file(path("absent")); }, "absent: No such file");
  check_refused([&] { read_file(folder); }, "Is a directory");
  check_refused([] { read_file("/dev/zero", mebibyte); }, "/dev/zero: it is larger than the limit of 1 MiB");
  write_file(path("four"), "1234");
  BOOST_TEST(read_file(path("four"), 4) == "1234");
  check_refused([&] { read_file(path("four"), 3); }, "larger than the limit");
}

BOOST_AUTO_TEST_CASE(the_old_file_stays_without_a_commit) {
  write_file(path("out"), "old");
  OutputFile(path("out")).write(std::string(mebibyte, 'x'));
  BOOST_TEST(contents(path("out")) == "old");
  BOOST_TEST(entries_in(folder) == 1);
}

BOOST_AUTO_TEST_CASE(a_failed_write_keeps_the_old_file) {
  write_file(path("out"), "old");
  {
    OutputFile file(path("out"));
    const auto write_too_much = [&] {
      const FileSizeLimit limit(1000);
      file.write(std::string(mebibyte, 'x'));
    };
    check_refused<Error>(write_too_much, "out: File too large");
    check_refused<Error>([&] { file.commit(); }, "cannot write");
  }
  BOOST_TEST(contents(path("out")) == "old");
  BOOST_TEST(entries_in(folder) == 1);
}

BOOST_AUTO_TEST_CASE(replacing_keeps_links_and_permissions) {
  fs::create_directory(path("real"));
  fs::create_symlink("real/target", path("link"));
  write_file(path("link"), "through a dangling link");
  fs::permissions(path("real/target"), fs::perms::owner_read | fs::perms::owner_write);
  write_file(path("link"), "new");
  BOOST_TEST(fs::is_symlink(path("link")));
  BOOST_TEST(contents(path("real/target")) == "new");
  BOOST_TEST((fs::status(path("link")).permissions() == (fs::perms::owner_read | fs::perms::owner_write)));
}

// A named pipe stands for /dev/null and its kind, which a fault here would destroy when run as root.
BOOST_AUTO_TEST_CASE(a_special_file_is_written_and_not_replaced) {
  BOOST_TEST_REQUIRE(::mkfifo(path("pipe").c_str(), 0600) == 0);
  require_writable(path("pipe"));  // Must not wait for a reader.
  const int reader = ::open(path("pipe").c_str(), O_RDONLY | O_NONBLOCK);
  write_file(path("pipe"), "abc");
  std::array<char, 8> received{};
  BOOST_TEST(::read(reader, received.data(), received.size()) == 3);
  BOOST_TEST(fs::is_fifo(path("pipe")));
  ::close(reader);
}

// As with `--out /dev/stdout >> log`.
BOOST_AUTO_TEST_CASE(a_redirected_stream_is_appended_to) {
  write_file(path("log"), "first ");
  const int log = ::open(path("log").c_str(), O_WRONLY | O_APPEND);
  fs::create_symlink(descriptor_path(log), path("stdout"));
  write_file(path("stdout"), "second");
  ::close(log);
  BOOST_TEST(contents(path("log")) == "first second");
}

BOOST_AUTO_TEST_CASE(checking_an_output_changes_nothing) {
  write_file(path("old"), "old");
  require_writable(path("old"));
  require_writable(path(std::string(255, 'n')));
  BOOST_TEST(contents(path("old")) == "old");
  BOOST_TEST(entries_in(folder) == 1);
}

BOOST_AUTO_TEST_CASE(checking_an_output_names_the_cause) {
  check_refused([&] { require_writable(path("absent/out")); }, "absent does not exist");
  check_refused([&] { require_writable(folder); }, "it names a folder");
  check_refused([&] { require_writable(path("new/")); }, "it names a folder");
  check_refused([&] { require_writable(path(std::string(300, 'n'))); }, "File name too long");
  check_refused([] { require_writable(""); }, "empty name");
  fs::create_symlink("loop", path("loop"));
  check_refused([&] { require_writable(path("loop")); }, "Too many levels");

  fs::permissions(folder, fs::perms::all);
  const OrdinaryUser user;
  write_file(path("protected"), "old");
  fs::permissions(path("protected"), fs::perms::owner_read);
  check_refused([&] { require_writable(path("protected")); }, "protected: Permission denied");
  fs::create_directory(path("locked"));
  fs::permissions(path("locked"), fs::perms::owner_read | fs::perms::owner_exec);
  check_refused([&] { require_writable(path("locked/out")); }, "locked/out: Permission denied");
}

BOOST_AUTO_TEST_SUITE_END()
