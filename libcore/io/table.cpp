#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include <fmt/format.h>
#include <tbb/parallel_for.h>

#include <orrery/core/io/table.hpp>

#include "io/cells.hpp"
#include "io/text.hpp"

namespace orrery::io {
namespace {

bool is_empty_column(const Cells& cells, Index column) {
  for (Index row = 0; row < cells.rows(); ++row) {
    if (!cells.at(row, column).empty()) return false;
  }
  return true;
}

// A cell that is not a number gives NaN, so that the caller can report the first one whatever the threads
// did.
std::vector<double> parse_column(const Cells& cells, Index column) {
  constexpr Index chunk = 65536;
  std::vector<double> values(cells.rows());
  const auto parse_chunk = [&](Index first) {
    for (Index row = first; row < std::min(first + chunk, std::ssize(values)); ++row) {
      values[row] = parse_number(cells.at(row, column)).value_or(std::numeric_limits<double>::quiet_NaN());
    }
  };
  if (cells.rows() <= chunk) {
    parse_chunk(0);  // Without starting any threads.
  } else {
    tbb::parallel_for(Index{0}, cells.rows(), chunk, parse_chunk);
  }
  return values;
}

bool marks_a_gap(std::string_view cell) {
  return parse_number(cell) ||
         std::ranges::any_of(std::array{"", "NA", "N/A", "#N/A"}, std::bind_front(same_name, cell));
}

std::string why_ambiguous(std::string_view cell) {
  return fmt::format(
      "{} is ambiguous; write numbers with a decimal point throughout, and no thousands separator",
      excerpt(cell));
}

std::string why_not_a_number(std::string_view cell) {
  if (cell.empty()) return "the cell is empty";
  if (looks_numeric(cell)) return why_ambiguous(cell);
  double unused = 0;
  if (std::from_chars(cell.data(), cell.data() + cell.size(), unused).ec == std::errc::result_out_of_range) {
    return fmt::format("{} is beyond the range of float64", excerpt(cell));
  }
  static constexpr std::string_view thousands_separators = ",.' \u00a0\u202f";
  std::string digits(cell);
  std::erase_if(digits, [](char c) { return thousands_separators.find(c) != std::string_view::npos; });
  const bool is_grouped = !digits.empty() && digits.find_first_not_of("+-0123456789") == std::string::npos;
  return fmt::format("{} is not a number{}", excerpt(cell),
                     is_grouped && parse_number(digits) ? "; write it without thousands separators" : "");
}

}  // namespace

Table::Table(std::shared_ptr<const Cells> source) : rows_(source->rows()), source_(std::move(source)) {
  for (Index index = 0; index < source_->width(); ++index) {
    // Left by a separator at the start or end of each line.
    if (source_->names[index].empty() && is_empty_column(*source_, index)) continue;
    columns_.push_back({.name = source_->names[index], .cells = source_, .index = index});
  }
}

std::vector<std::string> Table::names() const {
  std::vector<std::string> names;
  names.reserve(columns_.size());
  for (const Column& column : columns_) names.push_back(column.name);
  return names;
}

const Table::Column* Table::find(std::string_view name) const {
  const Column* found = nullptr;
  for (const Column& column : columns_) {
    if (!same_name(column.name, name)) continue;
    if (found != nullptr) {  // Only in a file: `append` keeps names apart.
      throw InputError(
          fmt::format("{}, line {}: columns {} and {} are both named {} (case is ignored); rename one",
                      source_->file, source_->header_line, found->index + 1, column.index + 1, name));
    }
    found = &column;
  }
  if (found != nullptr || !source_) return found;
  // An optional column would otherwise be passed over in silence, and its default used.
  for (const Column& column : columns_) {
    if (!is_name_with_unit(column.name, name)) continue;
    throw InputError(fmt::format(
        "{}, line {}: the column {} has a unit in its name. Check the unit and name it {}, or rename it to "
        "something else",
        source_->file, source_->header_line, excerpt(column.name), name));
  }
  return nullptr;
}

const Table::Column& Table::column(std::string_view name) const {
  if (const Column* found = find(name)) return *found;
  const std::string place = source_ ? fmt::format("{}, line {}: ", source_->file, source_->header_line) : "";
  throw InputError(place + no_such_column({std::string(name)}, names()));
}

std::vector<double> Table::numbers(std::string_view name, NonFinite non_finite) const {
  const Column& source = column(name);
  std::vector<double> values = source.values;
  if (source.cells) {
    const Cells& cells = *source.cells;
    if (const auto doubt = cells.ambiguous_row.find(source.index); doubt != cells.ambiguous_row.end()) {
      reject(doubt->second, name, why_ambiguous(cells.at(doubt->second, source.index)));
    }
    values = parse_column(cells, source.index);
  }
  for (Index row = 0; row < rows_; ++row) {
    if (std::isfinite(values[row])) continue;
    const std::string cell = text(row, name);
    if (non_finite == NonFinite::as_gaps && marks_a_gap(cell)) {
      values[row] = std::numeric_limits<double>::quiet_NaN();
      continue;
    }
    if (!parse_number(cell)) reject(row, name, why_not_a_number(cell));
    if (non_finite == NonFinite::refuse) reject(row, name, excerpt(cell) + " is not a finite number");
  }
  return values;
}

std::string Table::text(Index row, std::string_view name) const {
  if (row < 0 || row >= rows_) throw Error(fmt::format("text: no row {} in a table of {} rows", row, rows_));
  const Column& source = column(name);
  return source.cells ? std::string(source.cells->at(row, source.index)) : fmt::to_string(source.values[row]);
}

std::string Table::where(Index row) const {
  if (row < 0 || row >= rows_) throw Error(fmt::format("where: no row {} in a table of {} rows", row, rows_));
  return source_ ? fmt::format("{}, line {}", source_->file, source_->line(row))
                 : fmt::format("row {}", row + 1);
}

void Table::reject(Index row, std::string_view name, std::string_view cause) const {
  throw InputError(fmt::format("{}, column {}: {}", where(row), name, cause));
}

Table& Table::add(std::string name, std::vector<double> values) {
  const Index rows = std::ssize(values);
  return append({.name = std::move(name), .values = std::move(values)}, rows);
}

Table& Table::add_text(std::string name, const std::function<std::string(Index)>& label) {
  return append_text(std::move(name), rows_, label);
}

Table& Table::add_text(std::string name, const std::vector<std::string>& labels) {
  return append_text(std::move(name), std::ssize(labels), [&](Index row) { return labels[row]; });
}

Table& Table::append_text(std::string name, Index rows, const std::function<std::string(Index)>& label) {
  const auto cells = std::make_shared<Cells>(Cells{.names = {name}});
  cells->bounds.reserve(rows + 1);
  for (Index row = 0; row < rows; ++row) {
    cells->text += label(row);
    if (std::ssize(cells->text) > max_table_bytes)
      throw Error(fmt::format("add_text: {} passes 4 GiB", name));
    cells->bounds.push_back(cells->text.size());
  }
  return append({.name = std::move(name), .cells = cells}, rows);
}

Table& Table::append(Column column, Index rows) {
  if (!columns_.empty() && rows != rows_) {
    throw Error(fmt::format("add: column {} has {} rows, but the table has {}", column.name, rows, rows_));
  }
  const auto is_taken = [&](std::string_view name) {
    return std::ranges::any_of(columns_, [&](const Column& other) { return same_name(other.name, name); });
  };
  for (Column& old : columns_) {
    if (!same_name(old.name, column.name)) continue;
    std::string name = old.name + "_input";
    for (int copy = 2; is_taken(name); ++copy) name = fmt::format("{}_input{}", old.name, copy);
    old.name = std::move(name);
  }
  rows_ = rows;
  columns_.push_back(std::move(column));
  return *this;
}

}  // namespace orrery::io
