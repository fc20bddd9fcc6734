#include "io/read_table.hpp"

#include <algorithm>
#include <cstring>

#include <fmt/core.h>

#include "io/text.hpp"

namespace orrery::io {
namespace {

using namespace std::string_view_literals;

void require_plain_text(std::string_view text, std::string_view file) {
  const std::string_view start = text.substr(0, 16);
  std::string_view cause;
  if (start.starts_with("PK\3\4") || start.starts_with("\xD0\xCF\x11\xE0")) {
    cause = "this is a spreadsheet or a zip archive; save the table as CSV";
  } else if (start.starts_with("\x1F\x8B")) {
    cause = "the file is compressed; unpack it with gunzip";
  } else if (start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF")) {
    cause = "the text is UTF-16; save it as UTF-8";
  } else if (start.substr(0, start.find_first_of("\r\n")).find('\0') != std::string_view::npos) {
    cause = "the file is binary or UTF-16; save the table as CSV in UTF-8";
  }
  if (!cause.empty()) throw InputError(fmt::format("{}: {}", file, cause));
}

// Packs the cells below a header over the text that they came from, which is never shorter.
class RowPacker {
 public:
  RowPacker(Cells& cells, const Header& header, const std::vector<std::string>& needed)
      : cells_(cells), lines_(header.rows), separator_(header.separator), reader_(header.separator) {
    cells.header_line = header.line;
    cells.names = header.names;
    named_width_ = filled(header.names);
    // Notes may stand right of the last name. Short rows are padded to this width, hence the bound.
    constexpr Index most_unnamed = 16;
    cells.names.resize(std::min(cells.width(), named_width_ + most_unnamed));
    first_is_needed_ =
        std::ranges::any_of(needed, [&](const auto& name) { return same_name(name, cells.names[0]); });
  }

  void pack() {
    const Index most_rows = std::ranges::count(cells_.text, '\n') + 1;
    cells_.bounds.reserve(std::min(most_rows * cells_.width(), std::ssize(cells_.text)) + 1);
    while (!lines_.done()) {
      if (lines_.is_comment()) {
        refuse_doubtful_comment();
        lines_.advance();
        continue;
      }
      const Index line = lines_.number();
      const Record* record = reader_.read(lines_);
      if (record == nullptr) reject(line, reader_.fault());
      if (filled(*record) > 0) append(*record, line);
    }
    cells_.text.resize(cells_.bounds.back());
    if (rows_ == 0) reject(cells_.header_line, "the header has no rows below it");
  }

 private:
  void append(const Record& record, Index line) {
    if (!fits(record)) reject_ragged(record, line);
    if (rows_ == 0 || line != last_line_ + 1) cells_.line_of_row.emplace(rows_, line);
    last_line_ = line;
    ++rows_;
    std::uint32_t end = cells_.bounds.back();
    for (Index column = 0; column < cells_.width(); ++column) {
      const std::string_view cell = column < std::ssize(record) ? record[column] : ""sv;
      std::memmove(cells_.text.data() + end, cell.data(), cell.size());
      end += cell.size();
      cells_.bounds.push_back(end);
    }
  }

  // "#7,1,2" must not vanish if the first column holds labels. If it holds numbers, the row is commented out.
  void refuse_doubtful_comment() {
    const std::string_view line = trimmed(lines_.current());
    if (first_is_needed_ || line.starts_with("# ") || line.starts_with("##")) return;
    Lines alone(line);
    if (const Record* record = reader_.read(alone); record != nullptr && fits(*record)) {
      reject(lines_.number(),
             "this could be a row or a comment; put its first cell in quotes, or a space after the #");
    }
  }

  bool fits(const Record& record) const {
    return std::ssize(record) >= named_width_ && filled(record) <= cells_.width();
  }

  [[noreturn]] void reject_ragged(const Record& record, Index line) const {
    const bool is_short = std::ssize(record) < named_width_;
    const Index count = is_short ? std::ssize(record) : filled(record);
    std::string hint;
    if (is_short) hint = fmt::format("; it ends before column {}", excerpt(cells_.names[count]));
    if (!is_short && separator_ == ',')
      hint = "; write decimals with a point, and put text with commas in quotes";
    if (!is_short && separator_ == ' ') hint = "; put text with spaces in quotes";
    reject(line, fmt::format("the row has {} {}, but the table has {} columns{}", count,
                             count == 1 ? "cell" : "cells", named_width_, hint));
  }

  [[noreturn]] void reject(Index line, std::string_view cause) const {
    throw InputError(fmt::format("{}, line {}: {}", cells_.file, line, cause));
  }

  Cells& cells_;
  Lines lines_;
  char separator_;
  RecordReader reader_;
  Index named_width_ = 0;
  bool first_is_needed_ = false;
  Index rows_ = 0;
  Index last_line_ = 0;
};

// A spreadsheet's row of sums would pass for one more measurement.
void refuse_totals(const Table& table, const Cells& cells) {
  const Index last = cells.rows() - 1;
  if (last > 1 && same_name(cells.at(last, 0), "total")) {
    throw InputError(fmt::format("{}: this looks like a row of totals; remove it, or give it another label",
                                 table.where(last)));
  }
}

Table parse(std::string text, std::string_view file, const std::vector<std::string>& needed,
            decltype(find_header)& locate_header) {
  if (needed.empty()) throw Error(fmt::format("reading {}: name at least one column", file));
  if (std::ranges::any_of(needed, [](const auto& name) { return trimmed(name).empty(); })) {
    throw InputError(fmt::format("{}: a column was asked for by an empty name", file));
  }
  if (std::ssize(text) > max_table_bytes)
    throw InputError(fmt::format("{}: a table is limited to 4 GiB", file));

  const auto cells = std::make_shared<Cells>(Cells{.file = std::string(file), .text = std::move(text)});
  return pack_rows(cells, locate_header(lines_of(cells->text, file), file, needed), needed, true);
}

}  // namespace

Lines lines_of(std::string_view text, std::string_view file) {
  require_plain_text(text, file);
  return Lines(text.starts_with("\uFEFF") ? text.substr("\uFEFF"sv.size()) : text);
}

Table pack_rows(const std::shared_ptr<Cells>& cells, const Header& header,
                const std::vector<std::string>& needed, bool ends_file) {
  RowPacker(*cells, header, needed).pack();
  settle_decimal_marks(*cells, header.separator);

  Table table(cells);
  if (ends_file) refuse_totals(table, *cells);
  for (const std::string& name : needed) table.has(name);  // Throws for a duplicate.
  return table;
}

Table parse_table(std::string text, std::string_view name, const std::vector<std::string>& needed) {
  return parse(std::move(text), name, needed, find_header);
}

Table read_table(const std::filesystem::path& path, const std::vector<std::string>& needed) {
  return parse_table(read_file(path, max_table_bytes), path.string(), needed);
}

Table read_table_by_name_or_number(const std::filesystem::path& path,
                                   const std::vector<std::string>& choices) {
  return parse(read_file(path, max_table_bytes), path.string(), choices, find_choices);
}

Table read_headerless_table(const std::filesystem::path& path, const std::vector<std::string>& names) {
  return parse(read_file(path, max_table_bytes), path.string(), names, assume_header);
}

}  // namespace orrery::io
