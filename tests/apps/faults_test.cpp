// Interruptions, and model files that are old or damaged.

#include <cmath>
#include <csignal>

#include <boost/test/unit_test.hpp>
#include <fmt/core.h>

#include <orrery/core/check.hpp>
#include <orrery/core/io/file.hpp>
#include <orrery/core/io/safetensors.hpp>

#include "program.hpp"
#include "tables.hpp"

using namespace orrery;
using namespace orrery::testing;
namespace fs = std::filesystem;

namespace {

// A small model in format version 1, beside a table of what it answered. They are never to be written again.
struct Stored {
  std::string name, command, answer;

  fs::path file(const char* extension) const {
    return fs::path(ORRERY_TESTS "/apps/version_1") / (name + extension);
  }
  std::string applying(const fs::path& model) const {
    return fmt::format("{} --input {} --out out.csv --model {}", command, file(".csv").string(),
                       model.string());
  }
};

const std::vector<Stored> version_1{{"classifier", "circumbinary predict", "probability"},
                                    {"network", "lagrangian accelerations", "a1"},
                                    {"machine", "lagrangian accelerations", "a1"}};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(faults, Program)

BOOST_AUTO_TEST_CASE(models_of_version_1_give_the_answers_that_they_gave) {
  for (const Stored& stored : version_1) {
    json(stored.applying(stored.file(".safetensors")));
    BOOST_TEST(
        close(columns("out.csv", {stored.answer}), columns(stored.file(".csv"), {stored.answer}), {1e-5}),
        stored.name);
  }
}

BOOST_AUTO_TEST_CASE(models_that_are_cut_short_newer_or_of_another_kind_are_refused_by_name) {
  for (const Stored& stored : version_1) {
    const std::string command = stored.applying("bad.safetensors");
    const std::string bytes = io::read_file(stored.file(".safetensors"));
    for (const std::size_t size : {std::size_t{0}, std::size_t{5}, std::size_t{100}, bytes.size() - 1}) {
      io::write_file("bad.safetensors", bytes.substr(0, size));
      check_refused(command, "bad.safetensors");
    }
    const io::Archive whole = io::parse_safetensors(bytes, stored.name);
    const auto check_change = [&](const auto& change, std::string_view cause) {
      io::Archive archive = whole;
      change(archive);
      io::save_safetensors("bad.safetensors", archive);
      check_refused(command, cause);
    };
    io::save_safetensors("bad.safetensors", whole);
    std::string flipped = io::read_file("bad.safetensors");
    flipped[flipped.size() - 8] ^= 1;
    io::write_file("bad.safetensors", flipped);
    check_refused(command, "bad.safetensors: the file is damaged: its tensors do not match");
    check_change([](io::Archive& bad) { bad.metadata["orrery.format"] = "2"; },
                 "bad.safetensors: its format is version 2");
    check_change([](io::Archive& bad) { bad.metadata["orrery.kind"] = "checkpoint"; },
                 "its kind is 'checkpoint'");
    for (const auto& entry : whole.tensors)
      check_change(
          [&](io::Archive& bad) {
            bad.tensors[entry.first] = full(entry.second.shape(), NAN, entry.second.dtype());
          },
          "bad.safetensors");
  }
  BOOST_TEST(!fs::exists("out.csv"));
}

BOOST_AUTO_TEST_CASE(ctrl_c_says_how_to_continue_to_the_same_bytes) {
  const std::string command = "circumbinary simulate --draws 3000 --periods 2000 --threads 1 --out ";
  json(command + "unbroken.csv");
  std::signal(SIGINT, SIG_DFL);
  for (const int number : {SIGINT, SIGTERM}) {
    fs::remove("out.csv");
    start_and_freeze(command + "out.csv", "out.csv.partial");
    const Finished stopped = signal_frozen(number);
    BOOST_TEST((stopped.status == 128 + number && contains(stopped.err, "run the same command again")),
               stopped.err);
    BOOST_TEST(!fs::exists("out.csv"));
    BOOST_TEST(contains(run(command + "out.csv").err, "Continuing"));
    BOOST_TEST((io::read_file("out.csv") == io::read_file("unbroken.csv")));
  }
}

BOOST_AUTO_TEST_SUITE_END()
