#pragma once

// Tables that need not fit in memory.

#include <optional>

#include <orrery/core/io/file.hpp>
#include <orrery/core/io/table.hpp>

namespace orrery::io {

struct Header;

// Like `read_table`, for a table that may have any of the `wanted` columns: its header is the row that names
// the most of them.
Table read_table_with_some(const std::filesystem::path& path, const std::vector<std::string>& wanted);

// The rows of `read_table_with_some`, in pieces that are read when they are asked for. A pipe is one piece.
// So is a table with decimal commas or an unnamed column, since there one row can change how another is read.
class TablePieces {
 public:
  TablePieces(const std::filesystem::path& path, const std::vector<std::string>& wanted,
              std::int64_t piece_bytes = mebibyte);

  Index count() const { return whole_ ? 1 : std::ssize(cuts_); }
  // Any thread may call it. Throws an InputError if the file has been changed meanwhile.
  Table read(Index piece) const;

 private:
  struct Cut {
    std::size_t start = 0;
    std::size_t length = 0;
    Index line = 0;
    std::size_t hash = 0;
  };

  std::string name_;
  std::optional<Table> whole_;

  std::shared_ptr<const Header> header_;
  std::vector<std::string> needed_;
  std::vector<Cut> cuts_;
};

// Writes tables with the same columns as one, which appears at `commit`.
class TableWriter {
 public:
  explicit TableWriter(std::filesystem::path path) : file_(std::move(path)) {}

  void write(const Table& rows);
  // Makes `count` tables on all threads, and writes them in order.
  void write(Index count, const std::function<Table(Index piece)>& make);
  void commit() { file_.commit(); }

 private:
  OutputFile file_;
  std::optional<std::vector<std::string>> names_;
};

}  // namespace orrery::io
