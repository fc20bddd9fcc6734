#include "io/records.hpp"

#include <algorithm>
#include <array>

#include <orrery/core/io/file.hpp>

#include "io/text.hpp"

namespace orrery::io {

constexpr std::size_t max_record_bytes = mebibyte;

// Searches a window at a time, or a text with only CRs would be searched to its end for each line's LF.
void Lines::measure() {
  constexpr std::size_t window = 256;
  for (length_ = 0; length_ < rest_.size();) {
    std::string_view part = rest_.substr(length_, window);
    part = part.substr(0, part.find('\n'));
    part = part.substr(0, part.find('\r'));
    length_ += part.size();
    if (part.size() < window) return;
  }
}

bool Lines::is_comment() const {
  std::string_view line = current();
  while (line.starts_with(' ')) line.remove_prefix(1);
  static constexpr std::array errors{"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"};
  return line.starts_with('#') &&
         std::ranges::none_of(errors, [&](auto error) { return line.starts_with(error); });
}

void Lines::advance() {
  rest_.remove_prefix(length_);
  if (rest_.starts_with('\r')) rest_.remove_prefix(1);
  if (rest_.starts_with('\n')) rest_.remove_prefix(1);
  ++number_;
  measure();
}

void Lines::uncomment() {
  rest_.remove_prefix(std::min(rest_.find_first_not_of("# "), rest_.size()));
  measure();
}

RecordReader::RecordReader(char separator) : separator_(separator) {
  csv_init(&parser_, 0);
  csv_set_blk_size(&parser_, 65536);
  csv_set_delim(&parser_, separator);
  if (separator == ' ') {
    // libcsv takes one separator, so a tab ends a row for it, and `feed` carries on with the same record.
    csv_set_space_func(&parser_, [](unsigned char) { return 0; });
    csv_set_term_func(&parser_, [](unsigned char c) -> int { return c == '\t' || c == '\n'; });
  }
}

RecordReader::~RecordReader() { csv_free(&parser_); }

const Record* RecordReader::read(Lines& lines) {
  const std::string_view line = lines.current();
  record_.clear();
  if (line.size() > max_record_bytes) {
    lines.advance();
    return give_up("the row is longer than the limit of 1 MiB");
  }
  if (line.find('"') != std::string_view::npos) return read_quoted(lines);
  split_plain(line);
  lines.advance();
  return &record_;
}

// Most rows have no quotes, and need neither libcsv nor a copy.
void RecordReader::split_plain(std::string_view line) {
  const bool by_spaces = separator_ == ' ';
  const auto is_space = [](char c) { return c == ' ' || c == '\t'; };
  for (std::size_t start = 0; start <= line.size();) {
    std::string_view cell = line.substr(start);
    cell = cell.substr(
        0, by_spaces ? std::ranges::find_if(cell, is_space) - cell.begin() : cell.find(separator_));
    if (!by_spaces || !cell.empty()) record_.push_back(trimmed(cell));
    start += cell.size() + 1;
  }
}

const Record* RecordReader::read_quoted(Lines& lines) {
  constexpr int options = CSV_REPALL_NL | CSV_EMPTY_IS_NULL;
  unquoted_.clear();
  // Unquoting never lengthens a record, so with this much room its cells stay in place.
  unquoted_.reserve(max_record_bytes + 1);
  ended_ = false;
  // A stray quote, as in 12", is harmless within a line. Across lines it could swallow rows, so there the
  // rules are strict.
  csv_set_opts(&parser_, options);
  for (std::size_t bytes = 0; !lines.done(); csv_set_opts(&parser_, options | CSV_STRICT)) {
    const std::string_view line = lines.current();
    lines.advance();
    bytes += line.size() + 1;
    if (bytes > max_record_bytes + 1 || !feed(line) || !feed("\n")) break;
    if (ended_) return &record_;
  }
  return give_up("a quote opens here and is not closed properly; write a quote inside a cell as \"\"");
}

bool RecordReader::feed(std::string_view bytes) {
  const auto on_cell = [](void* cell, std::size_t size, void* self) {
    auto& reader = *static_cast<RecordReader*>(self);
    // Null is an empty cell without quotes: between spaces, no cell at all.
    if (cell == nullptr && reader.separator_ == ' ') return;
    const std::size_t start = reader.unquoted_.size();
    reader.unquoted_ += trimmed({static_cast<const char*>(cell), size});
    reader.record_.push_back(std::string_view(reader.unquoted_).substr(start));
  };
  const auto on_end = [](int end, void* self) { static_cast<RecordReader*>(self)->ended_ = end == '\n'; };
  return csv_parse(&parser_, bytes.data(), bytes.size(), on_cell, on_end, this) == bytes.size();
}

const Record* RecordReader::give_up(std::string_view fault) {
  csv_fini(&parser_, nullptr, nullptr, nullptr);
  fault_ = fault;
  return nullptr;
}

}  // namespace orrery::io
