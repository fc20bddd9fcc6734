#include <cstdlib>

#include <boost/test/unit_test.hpp>

#include <orrery/core/io/file.hpp>

#include "check.hpp"
#include "common/command.hpp"
#include "common/report.hpp"
#include "common/run_folder.hpp"
#include "common/sweep.hpp"
#include "program.hpp"

using namespace orrery;
using namespace orrery::app;
using testing::contains;
namespace fs = std::filesystem;

namespace {

const std::string small_run = "circumbinary simulate --draws 4 --out out.csv ";

void write_report(const std::string& label) {
  Figure figure{.name = "line", .caption = label};
  figure.data.add("x", std::vector{1.0, 2.0}).add("y", std::vector{3.0, 5.0});
  figure.script = "plot data using 'x':'y' with lines title " + gnuplot_text(label) + "\n";
  Report report(".", label);
  report.table({{label}, {label}});
  report.figure(figure);
  report.write();
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(every_command, testing::Program)

BOOST_AUTO_TEST_CASE(help_and_version_succeed) {
  BOOST_TEST(run("--version").out.starts_with("orrery 0."));
  for (const char* command :
       {"", "circumbinary", "circumbinary predict", "circumbinary simulate", "circumbinary train",
        "circumbinary evaluate", "circumbinary map", "circumbinary reproduce"}) {
    const auto finished = run(std::string(command) + " --help");
    BOOST_TEST(finished.status == 0);
    BOOST_TEST(contains(finished.out, "Example:\n  orrery circumbinary"));
  }
}

BOOST_AUTO_TEST_CASE(bad_usage_names_its_cause) {
  check_refused("", "give a command");
  check_refused("circumbinary simulat", "no command \"circumbinary simulat\"");
  check_refused(small_run + "--period 5", "--period");
  check_refused(small_run + "--periods 0", "--periods is 0");
  check_refused(small_run + "--periods 2.5", "whole number");
  check_refused(small_run + "--mu 0,3", "--mu is \"0,3\"");
  check_refused(small_run + "--seed -1", "--seed");
  check_refused(small_run + "--threads 0", "--threads");
  BOOST_TEST(!fs::exists("out.csv"));
  BOOST_TEST(Json::parse(run(small_run + "--periods 0 --json").out, "stdout").has("error"));
}

BOOST_AUTO_TEST_CASE(without_a_gpu_cuda_is_refused_and_auto_takes_the_cpu) {
  ::setenv("CUDA_VISIBLE_DEVICES", "", 1);
  const auto refused = run(small_run + "--device cuda");
  BOOST_TEST(refused.status == 2);
  BOOST_TEST((contains(refused.err, "there is no NVIDIA driver") ||
              contains(refused.err, "built without CUDA") ||
              contains(refused.err, "no GPU could be started")));
  BOOST_TEST(!fs::exists("out.csv"));
  BOOST_TEST((Context{}.device_for({.operations = 1e18}) == Device::cpu));
}

BOOST_AUTO_TEST_CASE(shared_options_may_come_first) {
  BOOST_TEST(
      json("--threads 1 circumbinary --seed 3 simulate --draws 2 --periods 1e2 --out out.csv")["device"]
          .text() == "cpu");
}

BOOST_AUTO_TEST_CASE(a_config_file_yields_to_narrower_sections_and_to_the_command_line) {
  io::write_file("run.toml",
                 "# A comment\nperiods = 7\nphases = 3\nlabels_only = true\n"
                 "[circumbinary.simulate]\nperiods = 20\n[circumbinary.train]\nepochs = 1\n");
  const Json result = json(small_run + "--config run.toml --phases 2");
  BOOST_TEST(result["periods"].number() == 20);
  BOOST_TEST(result["phases"].number() == 2);
  BOOST_TEST(io::read_file("out.csv").starts_with("e,mu,a,stable\n"));

  io::write_file("typo.toml", "period = 7\n");
  check_refused(small_run + "--config typo.toml", "typo.toml: \"period\" is not an option");
  check_refused(small_run + "--config missing.toml", "missing.toml");
}

BOOST_AUTO_TEST_CASE(a_config_file_may_come_from_windows) {
  io::write_file("options.toml",
                 "\xEF\xBB\xBF"
                 "draws = 3\r\nperiods = 10\r\n");
  BOOST_TEST(json("circumbinary simulate --out out.csv --config options.toml")["rows"].number() == 3);
}

BOOST_AUTO_TEST_CASE(a_sweep_computes_each_item_once_across_a_failure) {
  std::vector<int> times_computed(1000);
  bool fails = true;
  const Sweep sweep{"Squaring", 1000, 3, [&](std::int64_t first, std::int64_t count) {
                      if (fails && first > 20) throw Error("interrupted");
                      std::vector<double> squares;
                      for (std::int64_t item = first; item < first + count; ++item) {
                        ++times_computed[item];
                        squares.push_back(static_cast<double>(item * item));
                      }
                      return squares;
                    }};
  const OutputLock lock("work");
  const Workspace workspace(lock, {}, false);
  BOOST_CHECK_THROW(run_sweep(sweep, &workspace), Error);
  fails = false;
  const auto squares = run_sweep(sweep, &workspace);
  for (int item = 0; item < 1000; ++item)
    BOOST_TEST((squares[item] == item * item && times_computed[item] == 1));
}

BOOST_AUTO_TEST_CASE(a_finished_folder_is_shown_again_and_replaced_only_by_force) {
  int runs = 0;
  const auto run_number = [&](int size, bool force) {
    return run_in_folder("deep/run", {{"size", size}}, force, {},
                         [&](const Workspace&, const fs::path&) { return Json{{"run", ++runs}}; })["run"]
        .number();
  };
  BOOST_TEST(run_number(1, false) == 1);
  io::write_file("deep/run/mine.txt", "kept");
  BOOST_TEST(run_number(1, false) == 1);
  BOOST_CHECK_THROW(run_number(2, false), InputError);
  BOOST_TEST(run_number(2, true) == 2);
  BOOST_TEST(io::read_file("deep/run/mine.txt") == "kept");
}

BOOST_AUTO_TEST_CASE(a_run_replaces_a_file_only_by_force_and_on_success_and_an_input_never) {
  int runs = 0;
  const auto write = [&](const std::string& text, bool force, const Context& context = {}) {
    run_in_folder("run", {{"text", text}}, force, context, [&](const Workspace&, const fs::path& draft) {
      BOOST_TEST(final_place(draft / "table.csv") == "run/table.csv");
      io::write_file(draft / "table.csv", text);
      if (text == "failed") throw Error("the disk is full");
      return Json{{"run", ++runs}};
    });
  };
  make_folder("run");
  io::write_file("run/table.csv", "mine");
  CHECK_THROWS_WITH(write("first", false), "run/table.csv is in the way");
  CHECK_THROWS_WITH(write("first", true, {.inputs = {"./run/table.csv"}}), "both an input and an output");
  BOOST_TEST(io::read_file("run/table.csv") == "mine");
  write("first", true);
  BOOST_TEST(runs == 1);
  BOOST_CHECK_THROW(write("failed", true), Error);
  write("first", false);
  BOOST_TEST((io::read_file("run/table.csv") == "first" && runs == 1));
}

BOOST_AUTO_TEST_CASE(a_workspace_leaves_a_strangers_folder_alone) {
  fs::create_directory("work");
  io::write_file("work/mine.txt", "kept");
  BOOST_CHECK_THROW(Workspace(OutputLock("work"), {}, true), InputError);
  BOOST_TEST(io::read_file("work/mine.txt") == "kept");
}

BOOST_AUTO_TEST_CASE(text_stays_text_in_figures_and_reports) {
  write_report("'it''s <b>a_1</b> `touch ran`1\n\"@data\" \\n\\");
  BOOST_TEST(contains(io::read_file("line.svg"), ">'it''s &lt;b>a_1&lt;/b> `touch ran`1 \"@data\" \\n\\<"));
  BOOST_TEST(!fs::exists("ran"));
  const std::string page = io::read_file("report.html");
  BOOST_TEST(contains(page, "<svg"));
  BOOST_TEST(!contains(page, "<b>"));
}

BOOST_AUTO_TEST_CASE(a_report_is_written_without_gnuplot) {
  const char* variable = std::getenv("PATH");
  const std::string path = variable != nullptr ? variable : "";
  ::setenv("PATH", fs::current_path().c_str(), 1);
  write_report("A line");
  ::setenv("PATH", path.c_str(), 1);
  BOOST_TEST(contains(io::read_file("report.html"), "Not drawn"));
  BOOST_TEST((fs::exists("line.csv") && fs::exists("line.gp") && !fs::exists("line.svg")));
}

BOOST_AUTO_TEST_SUITE_END()
