#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <csv.h>

#include <orrery/core/shape.hpp>

namespace orrery::io {

// A position in a text whose lines end in LF, CRLF or CR. Copy it to look ahead.
class Lines {
 public:
  explicit Lines(std::string_view text, Index first_number = 1) : rest_(text), number_(first_number) {
    measure();
  }

  bool done() const { return rest_.empty(); }
  Index number() const { return number_; }
  std::string_view current() const { return rest_.substr(0, length_); }
  // It starts with #, but not with a spreadsheet's error such as #N/A, which is a bad cell.
  bool is_comment() const;

  void advance();
  // Steps over a comment's # signs, so that the rest of its line can be read as a record.
  void uncomment();

 private:
  void measure();

  std::string_view rest_;
  std::size_t length_ = 0;
  Index number_;
};

// The trimmed, unquoted cells of one row.
using Record = std::vector<std::string_view>;

// The number of cells without the empty ones at the end; zero for an empty row.
template <class Text>
Index filled(const std::vector<Text>& cells) {
  Index count = std::ssize(cells);
  while (count > 0 && cells[count - 1].empty()) --count;
  return count;
}

// Splits records with libcsv. The separator ' ' stands for any run of spaces and tabs.
class RecordReader {
 public:
  explicit RecordReader(char separator);
  RecordReader(const RecordReader&) = delete;
  RecordReader& operator=(const RecordReader&) = delete;
  ~RecordReader();

  // Reads the record that starts on the current line, which takes more lines if a quoted cell does.
  // Returns null for a malformed one, and `fault` then says why. The record lasts until the next call.
  const Record* read(Lines& lines);
  std::string_view fault() const { return fault_; }

 private:
  void split_plain(std::string_view line);
  const Record* read_quoted(Lines& lines);
  bool feed(std::string_view bytes);
  const Record* give_up(std::string_view fault);

  csv_parser parser_{};
  char separator_;
  Record record_;
  std::string unquoted_;
  bool ended_ = false;
  std::string_view fault_;
};

}  // namespace orrery::io
