#include "io/records.hpp"

#include <algorithm>
#include <array>

#include <orrery/core/io/file.hpp>

#include "io/text.hpp"

namespace orrery::io {

void Lines::measure() {
  length_ = std::ranges::find_if(rest_, [](char c) { return c == '\n' || c == '\r'; }) - rest_.begin();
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

Index Record::filled() const { return std::ranges::lower_bound(bounds_, text_.size()) - bounds_.begin(); }

void Record::clear() {
  text_.clear();
  bounds_.resize(1);
}

void Record::push_back(std::string_view cell) {
  text_ += cell;
  bounds_.push_back(text_.size());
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
  constexpr int options = CSV_REPALL_NL | CSV_EMPTY_IS_NULL;
  record_.clear();
  ended_ = false;
  // A stray quote, as in 12", is harmless within a line. Across lines it could swallow rows, so there the
  // rules are strict.
  csv_set_opts(&parser_, options);
  for (Index bytes = 0; !lines.done(); csv_set_opts(&parser_, options | CSV_STRICT)) {
    const std::string_view line = lines.current();
    lines.advance();
    bytes += std::ssize(line) + 1;
    if (bytes > mebibyte) {
      if (bytes == std::ssize(line) + 1) return give_up("the row is longer than the limit of 1 MiB");
      break;
    }
    if (!feed(line) || !feed("\n")) break;
    if (ended_) return &record_;
  }
  return give_up("a quote opens here and is not closed properly; write a quote inside a cell as \"\"");
}

bool RecordReader::feed(std::string_view bytes) {
  const auto on_cell = [](void* cell, std::size_t size, void* self) {
    auto& reader = *static_cast<RecordReader*>(self);
    // Null is an empty cell without quotes: between spaces, no cell at all.
    if (cell == nullptr && reader.separator_ == ' ') return;
    reader.record_.push_back(trimmed({static_cast<const char*>(cell), size}));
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
