#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "io/records.hpp"

namespace orrery::io {

// How a table's file is laid out.
struct Header {
  std::vector<std::string> names;
  char separator = ',';  // Of the rows, which may differ from that of the names.
  Index line = 0;
  Lines rows;  // Just below the names.
};

// Finds the line that names all the `needed` columns, below any titles and comments.
Header find_header(Lines lines, std::string_view file, const std::vector<std::string>& needed);

// Those of the `wanted` names that the likeliest header has; all of them if no line has any.
std::vector<std::string> names_found(Lines lines, const std::vector<std::string>& wanted);

// Finds the columns that are chosen by name or by number, and gives the latter their numbers as names.
Header find_choices(Lines lines, std::string_view file, const std::vector<std::string>& choices);

// Finds the first line of numbers, and gives its columns these `names`.
Header assume_header(Lines lines, std::string_view file, const std::vector<std::string>& names);

}  // namespace orrery::io
