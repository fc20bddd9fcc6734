#pragma once

#include <filesystem>
#include <map>
#include <string>

namespace orrery::app::gw {

struct EventRequest {
  std::string event;
  std::filesystem::path out;  // By default the event's name.
  std::string detectors;      // By default all that have strain.
  std::string seconds = "4096";
  std::string rate = "4096";
  std::string host = "https://gwosc.org";
};

struct FetchedEvent {
  std::string event;
  double trigger;
  std::filesystem::path folder;
  std::map<std::string, std::filesystem::path> strain;  // By detector.
};

// Downloads whatever the folder lacks of an event's open strain.
FetchedEvent fetch_event(EventRequest request);

}  // namespace orrery::app::gw
