#include <algorithm>
#include <array>

#include <fmt/compile.h>

#include <orrery/core/in_order.hpp>
#include <orrery/core/io/file.hpp>
#include <orrery/core/io/table.hpp>

#include "io/cells.hpp"
#include "io/text.hpp"

namespace orrery::io {
namespace {

bool would_run_as_formula(std::string_view cell) {
  if (cell.empty() || (cell[0] >= '0' && cell[0] <= '9')) return false;
  cell = trimmed(cell);
  return cell.size() > 1 && std::string_view("=+-@").find(cell[0]) != std::string_view::npos &&
         !parse_number(cell);
}

// Beyond RFC 4180, this covers what a reader might take for another separator or for a comment.
bool needs_quotes(std::string_view cell) {
  return std::ranges::any_of(cell, [](char c) {
    return c == ',' || c == '"' || c == '\n' || c == '\r' || c == ';' || c == '\t' || c == '#';
  });
}

void append_cell(std::string& line, std::string_view cell) {
  const bool quoted = needs_quotes(cell);
  if (quoted) line += '"';
  if (would_run_as_formula(cell)) line += '\'';
  if (!quoted) {
    line += cell;
    return;
  }
  for (const char c : cell) line.append(c == '"' ? 2 : 1, c);
  line += '"';
}

// The shortest digits that read back as the same number.
void append_number(std::string& line, double value) {
  std::array<char, 32> digits;
  line.append(digits.data(), fmt::format_to(digits.data(), FMT_COMPILE("{}"), value) - digits.data());
}

}  // namespace

void Table::write_rows(const std::function<void(std::string_view)>& write) const {
  if (columns_.empty()) throw Error("write_table: the table has no columns");
  std::string line;
  for (const Column& column : columns_) {
    append_cell(line, column.name);
    line += ',';
  }
  line.back() = '\n';
  write(line);
  const Index rows_at_once = 1 + 32768 / std::ssize(columns_);
  for_each_in_order((rows_ + rows_at_once - 1) / rows_at_once, [&](Index part) {
    std::string text;
    for (Index row = part * rows_at_once; row < std::min(rows_, (part + 1) * rows_at_once); ++row) {
      for (const Column& column : columns_) {
        if (column.cells) {
          append_cell(text, column.cells->at(row, column.index));
        } else {
          append_number(text, column.values[row]);
        }
        text += ',';
      }
      text.back() = '\n';
    }
    return [&write, text = std::move(text)] { write(text); };
  });
}

void write_table(const std::filesystem::path& path, const Table& table) {
  OutputFile file(path);
  table.write_rows([&](std::string_view lines) { file.write(lines); });
  file.commit();
}

std::string to_csv(const Table& table) {
  std::string text;
  table.write_rows([&](std::string_view lines) { text += lines; });
  return text;
}

}  // namespace orrery::io
