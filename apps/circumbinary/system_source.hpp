#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>

#include "circumbinary/horizon.hpp"
#include "circumbinary/population.hpp"

namespace orrery::app::circumbinary {

// Any number of systems, of which one piece at a time is in memory.
class SystemSource {
 public:
  struct Piece : SystemTable {
    std::int64_t first = 0;
    std::vector<std::int64_t> periods;  // Each row's horizon, if that varies.

    std::int64_t end() const { return first + std::ssize(rows); }
  };

  // Checks every row.
  static SystemSource table(const std::filesystem::path& path, const Given& given,
                            const HorizonOptions& horizon);
  static SystemSource draws(const Population& population, std::int64_t count, std::uint64_t seed,
                            const HorizonOptions& horizon);

  std::int64_t rows() const { return rows_; }
  // Tells these systems from others.
  const Json& settings() const { return settings_; }
  // The piece that holds this row. It lasts until the next call.
  const Piece& piece_at(std::int64_t row);

 private:
  std::int64_t rows_ = 0;
  Json settings_;
  std::function<Piece(std::int64_t row)> load_;
  Piece piece_;
};

// Each row's horizon in binary periods, or nothing if it does not vary. A fault names the row.
std::vector<std::int64_t> periods_of_rows(const SystemTable& input, const HorizonOptions& horizon);

}  // namespace orrery::app::circumbinary
