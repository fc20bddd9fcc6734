#include <algorithm>
#include <cctype>
#include <cmath>

#include <fmt/format.h>

#include <orrery/core/error.hpp>

#include "common/progress.hpp"
#include "common/run_folder.hpp"
#include "gw/commands.hpp"
#include "gw/data.hpp"
#include "gw/http.hpp"

namespace orrery::app::gw {
namespace {

namespace fs = std::filesystem;

// Safe in an address and as a file's name.
bool is_plain(std::string_view name) {
  return !name.empty() && name[0] != '.' && std::ranges::all_of(name, [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_-.@").find(static_cast<char>(letter)) != std::string_view::npos;
  });
}

// Version 2 of GWOSC's API, which gives lists in pages.
std::vector<Json> listed(std::string url) {
  constexpr int most_pages = 100;
  std::vector<Json> all;
  for (int pages = 0; pages < most_pages; ++pages) {
    const auto body = http_get(url);
    if (!body) return all;
    const Json page = Json::parse(*body, url);
    std::ranges::copy(page["results"].items(), std::back_inserter(all));
    if (!page.has("next") || page["next"].dump() == "null") return all;
    url = page["next"].text();
  }
  throw Error(fmt::format("{}: the list runs past {} pages", url, most_pages));
}

struct Release {
  double trigger;
  std::map<std::string, std::string> urls;  // By detector.
};

class Fetch : public Command {
 public:
  void declare(Options& options) override {
    options.text("EVENT", event_, "Such as GW150914, or GW150914-v3 for one version");
    options.path("--out", out_, "The folder to write (default the event's name)");
    options.text("--detectors", detectors_, "Which, such as H1,L1 (default all that have strain)");
    options.choice("--seconds", seconds_, {"32", "4096"},
                   "The length of each file; the longer gives a better PSD");
    options.choice("--sample-rate", rate_, {"4096", "16384"}, "In Hz");
    options.text("--host", host_, "The server");
    options.require("EVENT");
  }

  Outcome run(const Context& /*context*/) override {
    if (!is_plain(event_))
      throw InputError(fmt::format("\"{}\" is not an event's name, such as GW150914", event_));
    if (event_.starts_with("gw")) event_.replace(0, 2, "GW");
    while (host_.ends_with('/')) host_.pop_back();
    if (out_.empty()) out_ = event_;
    std::vector<std::string> wanted = detector_names(detectors_.empty() ? "H1,L1,V1" : detectors_);

    const Release release = look_up();
    const auto is_absent = [&](const std::string& name) { return !release.urls.contains(name); };
    if (const auto absent = std::ranges::find_if(wanted, is_absent);
        absent != wanted.end() && !detectors_.empty())
      throw InputError(fmt::format("there is no open strain from {} for {}", *absent, event_));
    std::erase_if(wanted, is_absent);
    if (wanted.empty())
      throw InputError(fmt::format("there is no open strain for {} at {} Hz", event_, rate_));

    make_folder(out_);
    Json files;
    std::string data;
    for (const std::string& name : wanted) {
      const fs::path path = download(name, release.urls.at(name), release.trigger);
      files = files.with({{name, path.string()}});
      data += fmt::format("--strain {}={} ", name, path.string());
    }
    data += fmt::format("--trigger {}", release.trigger);
    return {{{"event", event_}, {"trigger", release.trigger}, {"strain", files}, {"data_options", data}},
            fmt::format("The strain of {} is in {}.\nTo analyse it: orrery gw sample {} --out DIR\n", event_,
                        out_.string(), data)};
  }

 private:
  Release look_up() const {
    const std::string url = fmt::format("{}/api/v2/event-versions/{}", host_, event_);
    const auto body = http_get(url);
    if (!body) throw InputError(fmt::format("{} knows no event {}", host_, event_));
    const int kilohertz = std::stoi(rate_) / 1024;
    try {
      const Json event = Json::parse(*body, url);
      Release release{event["gps"].number()};
      for (const Json& file : listed(fmt::format("{}/strain-files?sample-rate={}&file-format=hdf&duration={}",
                                                 url, kilohertz, seconds_)))
        release.urls.emplace(file["detector"].text(), file["download_url"].text());
      if (!release.urls.empty()) return release;

      // Later events have no files of their own, only those of their whole observing run.
      if (!event.has("run") || !is_plain(event["run"].text())) return release;
      const auto second = static_cast<std::int64_t>(release.trigger);
      for (const Json& file :
           listed(fmt::format("{0}/api/v2/runs/{1}/strain-files?start={2}&stop={2}&sample-rate={3}", host_,
                              event["run"].text(), second, kilohertz)))
        release.urls.emplace(file["detector"].text(), file["hdf5_url"].text());
      return release;
    } catch (const InputError& error) {
      throw Error(fmt::format("{} does not answer as GWOSC does: {}", host_, error.what()));
    }
  }

  // A file gets its name only once it has been read back.
  fs::path download(const std::string& name, const std::string& url, double trigger) const {
    const std::string file = url.substr(url.rfind('/') + 1);
    const fs::path path = out_ / (is_plain(file) && file.ends_with(".hdf5")
                                      ? file
                                      : fmt::format("{}-{}-{}-{}.hdf5", name, event_, rate_, seconds_));
    const auto check = [&](const fs::path& candidate) {
      require_detector(read_strain(candidate, {trigger - 1, trigger + 1}), detector(name));
    };
    if (fs::exists(path)) {
      check(path);
      note(path.string() + " is already here");
      return path;
    }
    const fs::path partial = path.string() + ".partial";
    http_download(url, partial);
    try {
      check(partial);
    } catch (const InputError& error) {
      fs::remove(partial);
      throw Error(fmt::format("{} is not the strain that was asked for: {}", url, error.what()));
    }
    fs::rename(partial, path);
    return path;
  }

  std::string event_;
  fs::path out_;
  std::string detectors_;
  std::string seconds_ = "4096";
  std::string rate_ = "4096";
  std::string host_ = "https://gwosc.org";
};

}  // namespace

CommandEntry fetch_command() {
  return {"gw fetch", "Download an event's open strain from GWOSC", "orrery gw fetch GW150914 --out GW150914",
          make_command<Fetch>};
}

}  // namespace orrery::app::gw
