#include <fmt/core.h>

#include "gw/commands.hpp"
#include "gw/gwosc.hpp"

namespace orrery::app::gw {
namespace {

class Fetch : public Command {
 public:
  void declare(Options& options) override {
    options.text("EVENT", request_.event, "Such as GW150914, or GW150914-v3 for one version");
    options.path("--out", request_.out, "The folder to write (default the event's name)");
    options.text("--detectors", request_.detectors, "Which, such as H1,L1 (default all that have strain)");
    options.choice("--seconds", request_.seconds, {"32", "4096"},
                   "The length of each file; the longer gives a better PSD");
    options.choice("--sample-rate", request_.rate, {"4096", "16384"}, "In Hz");
    options.text("--host", request_.host, "The server");
    options.require("EVENT");
  }

  Outcome run(const Context& /*context*/) override {
    const auto [event, trigger, folder, strain] = fetch_event(request_);
    Json files;
    std::string data;
    for (const auto& [name, path] : strain) {
      files = files.with({{name, path.string()}});
      data += fmt::format("--strain {}={} ", name, path.string());
    }
    data += fmt::format("--trigger {}", trigger);
    return {{{"event", event}, {"trigger", trigger}, {"strain", files}, {"data_options", data}},
            fmt::format("The strain of {} is in {}.\nTo analyse it: orrery gw sample {} --out DIR\n", event,
                        folder.string(), data)};
  }

 private:
  EventRequest request_;
};

}  // namespace

CommandEntry fetch_command() {
  return {"gw fetch", "Download an event's open strain from GWOSC", "orrery gw fetch GW150914 --out GW150914",
          make_command<Fetch>};
}

}  // namespace orrery::app::gw
