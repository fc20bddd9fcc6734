#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <orrery/core/io/file.hpp>
#include <orrery/core/shape.hpp>

namespace orrery::io {

// What 32-bit offsets can address.
inline constexpr std::int64_t max_table_bytes = 4 * gibibyte - 1;

// A grid of text, packed end to end in row-major order: four bytes a cell beyond the text itself.
struct Cells {
  std::string file;
  Index header_line = 0;
  std::vector<std::string> names;

  std::string text;
  std::vector<std::uint32_t> bounds{0};  // Cell i is text[bounds[i], bounds[i + 1]).

  // The line of each row that does not directly follow the row before.
  std::map<Index, Index> line_of_row;
  // For a column, its first row whose point or comma may be a thousands separator.
  std::map<Index, Index> ambiguous_row;

  Index width() const { return std::ssize(names); }
  Index rows() const { return (std::ssize(bounds) - 1) / width(); }

  std::string_view at(Index row, Index column) const {
    const Index cell = row * width() + column;
    return {text.data() + bounds[cell], bounds[cell + 1] - bounds[cell]};
  }

  Index line(Index row) const {
    const auto& [first_row, first_line] = *std::prev(line_of_row.upper_bound(row));
    return first_line + row - first_row;
  }
};

// Turns decimal commas into points, and notes the cells that could be read in two ways.
void settle_decimal_marks(Cells& cells, char separator);

}  // namespace orrery::io
