#include "gw/gwosc.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>

#include <fmt/format.h>

#include <orrery/core/error.hpp>

#include "common/output_lock.hpp"
#include "common/progress.hpp"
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

Release look_up(const EventRequest& request) {
  const std::string url = fmt::format("{}/api/v2/event-versions/{}", request.host, request.event);
  const auto body = http_get(url);
  if (!body) throw InputError(fmt::format("{} knows no event {}", request.host, request.event));
  const int kilohertz = std::stoi(request.rate) / 1024;
  try {
    const Json event = Json::parse(*body, url);
    Release release{event["gps"].number()};
    for (const Json& file : listed(fmt::format("{}/strain-files?sample-rate={}&file-format=hdf&duration={}",
                                               url, kilohertz, request.seconds)))
      release.urls.emplace(file["detector"].text(), file["download_url"].text());
    if (!release.urls.empty()) return release;

    // Later events have no files of their own, only those of their whole observing run.
    if (!event.has("run") || !is_plain(event["run"].text())) return release;
    const auto second = static_cast<std::int64_t>(release.trigger);
    for (const Json& file :
         listed(fmt::format("{0}/api/v2/runs/{1}/strain-files?start={2}&stop={2}&sample-rate={3}",
                            request.host, event["run"].text(), second, kilohertz)))
      release.urls.emplace(file["detector"].text(), file["hdf5_url"].text());
    return release;
  } catch (const InputError& error) {
    throw Error(fmt::format("{} does not answer as GWOSC does: {}", request.host, error.what()));
  }
}

// A file gets its name only once it has been read back.
fs::path download(const EventRequest& request, const std::string& name, const std::string& url,
                  double trigger) {
  const std::string file = url.substr(url.rfind('/') + 1);
  const fs::path path = request.out / (is_plain(file) && file.ends_with(".hdf5")
                                           ? file
                                           : fmt::format("{}-{}-{}-{}.hdf5", name, request.event,
                                                         request.rate, request.seconds));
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

}  // namespace

FetchedEvent fetch_event(EventRequest request) {
  if (!is_plain(request.event))
    throw InputError(fmt::format("\"{}\" is not an event's name, such as GW150914", request.event));
  if (request.event.starts_with("gw")) request.event.replace(0, 2, "GW");
  while (request.host.ends_with('/')) request.host.pop_back();
  if (request.out.empty()) request.out = request.event;
  std::vector<std::string> wanted =
      detector_names(request.detectors.empty() ? "H1,L1,V1" : request.detectors);

  const Release release = look_up(request);
  const auto is_absent = [&](const std::string& name) { return !release.urls.contains(name); };
  if (const auto absent = std::ranges::find_if(wanted, is_absent);
      absent != wanted.end() && !request.detectors.empty())
    throw InputError(fmt::format("there is no open strain from {} for {}", *absent, request.event));
  std::erase_if(wanted, is_absent);
  if (wanted.empty())
    throw InputError(fmt::format("there is no open strain for {} at {} Hz", request.event, request.rate));

  const OutputLock lock = prepare_folder(request.out);
  FetchedEvent fetched{request.event, release.trigger, request.out};
  for (const std::string& name : wanted)
    fetched.strain[name] = download(request, name, release.urls.at(name), release.trigger);
  return fetched;
}

}  // namespace orrery::app::gw
