// "1,234" is about one in Paris and over a thousand in London. Such a cell is read by the other numbers of
// its column or, failing that, of its table. Thousands separators are never accepted, only recognised as a
// doubt.

#include <algorithm>

#include "io/cells.hpp"
#include "io/text.hpp"

namespace orrery::io {
namespace {

struct Mark {
  char symbol = 0;  // '.' or ',', or zero if the cell is not a number with a mark.
  std::size_t position = 0;
  bool may_group_thousands = false;
};

Mark mark_of(std::string_view cell) {
  const auto mark = std::ranges::find_if(cell, [](char c) { return c == '.' || c == ','; });
  if (mark == cell.end() || !looks_numeric(cell)) return {};
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  const auto first_digit = std::find_if(cell.begin(), mark, is_digit);
  const bool leads_group = first_digit < mark && mark - first_digit <= 3 && *first_digit != '0';
  const bool is_group = cell.end() - mark == 4 && std::all_of(mark + 1, cell.end(), is_digit);
  return {*mark, static_cast<std::size_t>(mark - cell.begin()), leads_group && is_group};
}

// Which marks appear in a way that only a decimal mark can.
struct Evidence {
  bool point = false;
  bool comma = false;

  void note(const Mark& mark) {
    if (mark.may_group_thousands) return;
    point |= mark.symbol == '.';
    comma |= mark.symbol == ',';
  }
  bool empty() const { return !point && !comma; }
  bool is_only(char symbol) const { return symbol == ',' ? comma && !point : point && !comma; }
};

}  // namespace

void settle_decimal_marks(Cells& cells, char separator) {
  if (cells.text.find(',') == std::string::npos) return;

  const Index rows = cells.rows();
  Evidence table;
  std::vector<Evidence> columns(cells.width());
  bool any_comma = false;
  for (Index row = 0; row < rows; ++row) {
    for (Index column = 0; column < cells.width(); ++column) {
      const Mark mark = mark_of(cells.at(row, column));
      table.note(mark);
      columns[column].note(mark);
      any_comma |= mark.symbol == ',';
    }
  }
  // Beside decimal points in a comma-separated file, "1,2" is more likely a list than a number.
  if (!any_comma || (separator == ',' && table.point)) return;
  // Spreadsheets separate with semicolons where the comma is the decimal mark.
  if (table.empty() && separator == ';') table.comma = true;

  for (Index row = 0; row < rows; ++row) {
    for (Index column = 0; column < cells.width(); ++column) {
      const std::string_view cell = cells.at(row, column);
      const Mark mark = mark_of(cell);
      const Evidence& evidence = columns[column].empty() ? table : columns[column];
      if (mark.may_group_thousands && !evidence.is_only(mark.symbol)) {
        cells.ambiguous_row.try_emplace(column, row);
      } else if (mark.symbol == ',') {
        cells.text[cell.data() - cells.text.data() + mark.position] = '.';
      }
    }
  }
}

}  // namespace orrery::io
