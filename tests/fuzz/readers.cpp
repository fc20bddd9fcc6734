// libFuzzer's entry to the readers that Orrery has of its own; tests/fuzz/run builds and runs it. Any bytes
// must be read or refused by an InputError, and a table that was read must read back the same once written.

#include <algorithm>
#include <cctype>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <map>

#include <sys/mman.h>
#include <unistd.h>

#include <orrery/core/error.hpp>
#include <orrery/core/io/npy.hpp>
#include <orrery/core/io/safetensors.hpp>
#include <orrery/core/io/table_pieces.hpp>

#include "gw/source_prior.hpp"

using namespace orrery;

namespace {

void read_by_name(std::string_view bytes) {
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

// Of a file in memory.
std::string path_to(std::string_view bytes) {
  static const int file = ::memfd_create("fuzzed", 0);
  if (::ftruncate(file, 0) != 0 || ::pwrite(file, bytes.data(), bytes.size(), 0) != std::ssize(bytes))
    std::abort();
  return "/proc/self/fd/" + std::to_string(file);
}

// The length chooses among the ways of finding columns.
void read_table(std::string_view bytes) {
  switch (bytes.size() % 4) {
    case 0: io::read_headerless_table(path_to(bytes), {"x", "y"}).numbers("y"); break;
    case 1:
      io::read_table_by_name_or_number(path_to(bytes), {bytes.size() % 8 == 1 ? "1" : "e", "3"}).numbers("3");
      break;
    case 2: {
      const io::TablePieces pieces(path_to(bytes), {"e", "mu", "a"}, 32);
      for (Index piece = 0; piece < pieces.count(); ++piece) pieces.read(piece).numbers("a");
      break;
    }
    default: read_by_name(bytes);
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
