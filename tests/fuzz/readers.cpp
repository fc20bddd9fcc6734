// libFuzzer's entry to the readers that Orrery has of its own; tests/fuzz/run builds and runs it. Any bytes
// must be read or refused by an InputError, and a table that was read must read back the same once written.

#include <algorithm>
#include <cctype>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <map>

#include <orrery/core/error.hpp>
#include <orrery/core/io/npy.hpp>
#include <orrery/core/io/safetensors.hpp>
#include <orrery/core/io/table.hpp>

#include "gw/source_prior.hpp"

using namespace orrery;

namespace {

void read_table(std::string_view bytes) {
  const io::Table table = io::parse_table(std::string(bytes), "fuzzed", {"e", "a"});
  table.numbers("e", io::NonFinite::as_gaps);
  const std::vector<double> values = table.numbers("a");
  // Other bytes could make the written file start as a binary one does.
  if (!std::ranges::all_of(bytes,
                           [](unsigned char byte) { return std::isprint(byte) || std::isspace(byte); }))
    return;
  try {
    if (io::parse_table(io::to_csv(table), "written", {"e", "a"}).numbers("a") != values) std::abort();
  } catch (const InputError& error) {
    throw std::logic_error(error.what());
  }
}

const std::map<std::string, std::function<void(std::string_view)>> readers{
    {"table", read_table},
    {"npy", [](std::string_view bytes) { io::parse_npy(bytes, "fuzzed"); }},
    {"safetensors", [](std::string_view bytes) { io::parse_safetensors(bytes, "fuzzed"); }},
    {"prior", [](std::string_view bytes) { app::gw::SourcePrior::parse(bytes, "fuzzed", 0); }},
};

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const auto& read = readers.at(std::getenv("ORRERY_READER"));
  try {
    read({reinterpret_cast<const char*>(data), size});
  } catch (const InputError&) {
    return 0;
  }
  return 0;
}
