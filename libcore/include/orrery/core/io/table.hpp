#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <orrery/core/error.hpp>
#include <orrery/core/shape.hpp>

namespace orrery::io {

struct Cells;

// `as_gaps` is for measurements: an empty cell, NA, N/A, #N/A, NaN and infinity all give NaN.
enum class NonFinite : std::uint8_t { refuse, allow, as_gaps };

// Named columns of equal length, read from a file or added one by one. Names are matched without regard to
// case or surrounding spaces. Cells from a file keep their text, so they are written out as they came in.
//
//   Table table = read_table("systems.csv", {"e", "mu", "a"});
//   const std::vector<double> e = table.numbers("e");
//   if (e[row] >= 1) table.reject(row, "e", "an eccentricity must be below 1");
//   table.add("probability", probabilities);
//   write_table("out.csv", table);
class Table {
 public:
  Table() = default;

  Index rows() const { return rows_; }
  std::vector<std::string> names() const;
  bool has(std::string_view name) const { return find(name) != nullptr; }

  // Throws an InputError that names the first cell that is not a number.
  std::vector<double> numbers(std::string_view name, NonFinite non_finite = NonFinite::refuse) const;
  std::string text(Index row, std::string_view name) const;

  // "systems.csv, line 7", or "row 7" in a table that came from no file. `row` counts from 0.
  std::string where(Index row) const;
  // Throws the InputError "systems.csv, line 7, column e: CAUSE".
  [[noreturn]] void reject(Index row, std::string_view name, std::string_view cause) const;

  // Appends a column. One that already has this name becomes NAME_input.
  Table& add(std::string name, std::vector<double> values);
  // Floats, flags (written as 0 and 1), and integers up to 2^53.
  template <class T>
  Table& add(std::string name, const std::vector<T>& values) {
    return add(std::move(name), std::vector<double>(values.begin(), values.end()));
  }
  // Appends a column of text, asking `label` for each of the `rows()` rows.
  Table& add_text(std::string name, const std::function<std::string(Index row)>& label);
  Table& add_text(std::string name, const std::vector<std::string>& labels);

  // For the readers.
  explicit Table(std::shared_ptr<const Cells> source);

 private:
  // Either `values`, or column `index` of `cells`.
  struct Column {
    std::string name;
    std::vector<double> values;
    std::shared_ptr<const Cells> cells;
    Index index = 0;
  };

  const Column* find(std::string_view name) const;
  const Column& column(std::string_view name) const;
  Table& append(Column column, Index rows);
  Table& append_text(std::string name, Index rows, const std::function<std::string(Index)>& label);
  void write_rows(const std::function<void(std::string_view)>& write) const;

  friend void write_table(const std::filesystem::path& path, const Table& table);
  friend std::string to_csv(const Table& table);

  std::vector<Column> columns_;
  Index rows_ = 0;
  std::shared_ptr<const Cells> source_;
};

// Reads a table as people save or type it; docs/files.md lists the forms. The header is the row that names
// all the `needed` columns, of which there must be at least one. A table without rows is an InputError.
Table read_table(const std::filesystem::path& path, const std::vector<std::string>& needed);
// The same from memory. `name` stands for the file in messages.
Table parse_table(std::string text, std::string_view name, const std::vector<std::string>& needed);

// Like `read_table`, but a choice such as "3" means the third column, which then goes by that name. If all
// the choices are numbers, the rows begin at the first line with a number in the first choice, and need no
// header.
Table read_table_by_name_or_number(const std::filesystem::path& path,
                                   const std::vector<std::string>& choices);

// Reads exactly as many columns of numbers as there are `names`, by position. Lines above the first row of
// numbers are skipped, except that a header with these very names gives their order.
Table read_headerless_table(const std::filesystem::path& path, const std::vector<std::string>& names);

// Comma-separated, with one header row. Numbers read back exactly, and text that a spreadsheet would run as a
// formula gets a leading apostrophe.
void write_table(const std::filesystem::path& path, const Table& table);
std::string to_csv(const Table& table);

}  // namespace orrery::io
