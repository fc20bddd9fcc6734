#include <atomic>
#include <cstdlib>
#include <map>

#include <fmt/core.h>

#include "apps/program.hpp"
#include "loopback_server.hpp"
#include "support.hpp"

using testing::contains;
using testing::LoopbackServer;
namespace fs = std::filesystem;

namespace {

// Answers as version 2 of GWOSC's API does. GW1 has files of its own, and GW2 only those of its run.
struct Archive : testing::Program {
  Archive() {
    ::setenv("no_proxy", "*", 1);
    for (const std::string name : {"H1", "L1"}) {
      write_strain("served.hdf5", simulated_noise(name, 8, 1024), "test");
      files[name] = io::read_file("served.hdf5");
    }
  }

  std::string fetch(const std::string& arguments) const {
    return fmt::format("gw fetch {} --host {}", arguments, server.url());
  }

  std::string page(const char* name, const char* key, const std::string& next = "null") const {
    return LoopbackServer::reply(
        200,
        fmt::format(R"({{"next": {3}, "results": [{{"detector": "{0}", "{1}": "{2}/files/{0}.hdf5"}}]}})",
                    name, key, server.url(), next));
  }

  std::string file(const std::string& request) {
    ++downloads;
    const std::string& bytes = files.at(request.substr(11, 2) == "L1" && !mixes_up ? "L1" : "H1");
    const std::size_t range = request.find("Range: bytes=");
    const std::size_t from =
        range == std::string::npos || !takes_ranges ? 0 : std::stoul(request.substr(range + 13));
    std::string reply = LoopbackServer::reply(
        from > 0 ? 206 : 200, bytes.substr(from),
        from > 0 ? fmt::format("Content-Range: bytes {}-{}/{}\r\n", from, bytes.size() - 1, bytes.size())
                 : "");
    resumed += from > 0 ? 1 : 0;
    if (cuts-- > 0) reply.resize(10000);
    return reply;
  }

  std::string answer(const std::string& request) {
    const std::string path = request.substr(4, request.find(' ', 4) - 4);
    const std::string events = "/api/v2/event-versions/";
    const std::string query = "/strain-files?sample-rate=4&file-format=hdf&duration=4096";
    if (failures-- > 0) return LoopbackServer::reply(503, "");
    if (path == events + "GW1" || path == events + "GW2")
      return LoopbackServer::reply(200, R"({"gps": 1126259462.4, "run": "O1"})");
    if (path == events + "GW3") return LoopbackServer::reply(200, "<html>");
    if (path == events + "GW1" + query) return page("H1", "download_url", '"' + server.url() + "/moved\"");
    if (path == "/moved") return LoopbackServer::reply(302, "", "Location: /page-2\r\n");
    if (path == "/page-2") return page("L1", "download_url");
    if (path == events + "GW2" + query) return LoopbackServer::reply(200, R"({"next": null, "results": []})");
    if (path == "/api/v2/runs/O1/strain-files?start=1126259462&stop=1126259462&sample-rate=4")
      return page("L1", "hdf5_url");
    return path.starts_with("/files/") ? file(request) : LoopbackServer::reply(404, "");
  }

  void check_fails(const std::string& arguments, std::string_view cause) {
    const testing::Finished finished = run(fetch(arguments));
    BOOST_TEST((finished.status == 1 && contains(finished.err, cause)), finished.err);
  }

  std::map<std::string, std::string> files;
  std::atomic<int> failures = 0, cuts = 0, downloads = 0, resumed = 0;
  std::atomic<bool> takes_ranges = true, mixes_up = false;
  LoopbackServer server{[this](const std::string& request) { return answer(request); }};
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(fetch, Archive)

BOOST_AUTO_TEST_CASE(an_event_s_files_are_downloaded_once) {
  failures = 1;
  BOOST_TEST(json(fetch("GW1"))["data_options"].text() ==
             "--strain H1=GW1/H1.hdf5 --strain L1=GW1/L1.hdf5 --trigger 1126259462.4");
  BOOST_TEST((io::read_file("GW1/H1.hdf5") == files["H1"] && io::read_file("GW1/L1.hdf5") == files["L1"]));
  json(fetch("GW1"));
  BOOST_TEST(downloads == 2);
}

BOOST_AUTO_TEST_CASE(an_event_without_files_takes_those_of_its_run) {
  BOOST_TEST(json(fetch("GW2 --out here"))["strain"].dump() == R"({"L1":"here/L1.hdf5"})");
  check_refused(fetch("GW2 --detectors H1,L1"), "no open strain from H1");
}

BOOST_AUTO_TEST_CASE(a_cut_off_download_leaves_no_file_and_is_continued) {
  cuts = 3;
  check_fails("GW1 --detectors H1", "was cut off");
  BOOST_TEST(!fs::exists("GW1/H1.hdf5"));
  json(fetch("GW1 --detectors H1"));
  BOOST_TEST(
      (resumed == 3 && io::read_file("GW1/H1.hdf5") == files["H1"] && !fs::exists("GW1/H1.hdf5.partial")));

  cuts = 1;
  takes_ranges = false;
  json(fetch("GW1 --detectors L1"));
  BOOST_TEST((io::read_file("GW1/L1.hdf5") == files["L1"]));
}

BOOST_AUTO_TEST_CASE(errors_are_named) {
  check_refused(fetch("GW9"), "knows no event GW9");
  check_refused(fetch("../GW1"), "not an event's name");
  check_fails("GW3", "does not answer as GWOSC does");
  mixes_up = true;
  check_fails("GW1 --detectors L1", "not the strain that was asked for");
  BOOST_TEST(fs::is_empty("GW1"));
  failures = 3;
  check_fails("GW1", "503");
}

BOOST_AUTO_TEST_SUITE_END()
