#include "io/header.hpp"

#include <algorithm>
#include <charconv>
#include <optional>

#include <fmt/format.h>

#include <orrery/core/error.hpp>

#include "io/text.hpp"

namespace orrery::io {
namespace {

using Names = std::vector<std::string>;

constexpr Index searched_lines = 1000;

// The least likely to be part of a cell comes first.
constexpr std::string_view separators = "\t;, ";

// The cells of the record at `lines`, which moves past it; none if it is malformed.
Names take_cells(Lines& lines, char separator) {
  RecordReader reader(separator);
  const Record* record = reader.read(lines);
  return record == nullptr ? Names() : Names(record->begin(), record->end());
}

Names peek_cells(Lines lines, char separator) { return take_cells(lines, separator); }

bool holds_nothing(const Lines& lines) {
  return trimmed(lines.current()).find_first_not_of("\t;, \"") == std::string_view::npos;
}

Index position_of(const Names& names, std::string_view wanted) {
  return std::ranges::find_if(names, [&](const auto& name) { return same_name(name, wanted); }) -
         names.begin();
}

Names missing_from(const Names& names, const Names& needed) {
  Names missing;
  std::ranges::copy_if(needed, std::back_inserter(missing),
                       [&](const auto& name) { return position_of(names, name) == std::ssize(names); });
  return missing;
}

// This line read as a header, with the separator that shows the most of the `needed` names.
Header as_header(Lines lines, const Names& needed) {
  if (lines.is_comment()) lines.uncomment();
  Header best{.line = lines.number(), .rows = lines};
  for (const char separator : separators) {
    // "time (s),angle" has no column "time".
    if (separator == ' ' && lines.current().find_first_of(",;") != std::string_view::npos) continue;
    Lines below = lines;
    Names names = take_cells(below, separator);
    if (missing_from(names, needed).size() < missing_from(best.names, needed).size()) {
      best = {std::move(names), separator, lines.number(), below};
    }
  }
  return best;
}

// Whether the line splits into the header's columns, with a number in each needed one.
bool is_data(const Lines& lines, char separator, const Names& names, const Names& needed) {
  const Names cells = peek_cells(lines, separator);
  if (std::ssize(cells) < filled(names) || filled(cells) > std::ssize(names)) return false;
  return std::ranges::all_of(
      needed, [&](const auto& name) { return looks_numeric(cells[position_of(names, name)]); });
}

// NumPy's savetxt, for one, writes "# e,mu,a" above rows that are separated by spaces.
std::optional<char> separator_of_data(const Lines& lines, const Header& header, const Names& needed) {
  for (const char separator : header.separator + std::string(separators)) {
    if (is_data(lines, separator, header.names, needed)) return separator;
  }
  return std::nullopt;
}

// The best header near the top, which may lack some of the `needed` names. A title or comment may mention
// them all, so a later line wins until the rows begin, though a comment never wins over a plain line.
Header search(Lines lines, const Names& needed) {
  Header best{.rows = lines};
  bool best_is_comment = true;
  for (; !lines.done() && lines.number() <= searched_lines; lines.advance()) {
    if (holds_nothing(lines)) continue;
    const std::size_t best_lacks = missing_from(best.names, needed).size();
    Header candidate = as_header(lines, needed);
    const std::size_t lacks = missing_from(candidate.names, needed).size();
    if (lacks < best_lacks || (lacks == 0 && (best_is_comment || !lines.is_comment()))) {
      best = std::move(candidate);
      best_is_comment = lines.is_comment();
    } else if (best_lacks == 0 && !lines.is_comment() && lines.number() >= best.rows.number()) {
      const std::optional<char> separator = separator_of_data(lines, best, needed);
      best.separator = separator.value_or(best.separator);
      // A row of the right width with a bad cell also begins the rows, and is reported later.
      if (separator || peek_cells(lines, best.separator).size() == best.names.size()) break;
    }
  }
  return best;
}

// Skipping such rows as titles would lose data. One number alone could well be part of a title.
void refuse_rows_above(Lines lines, const Header& header, std::string_view file, const Names& needed) {
  for (; needed.size() > 1 && lines.number() < header.line; lines.advance()) {
    if (lines.is_comment() || !is_data(lines, header.separator, header.names, needed)) continue;
    throw InputError(fmt::format("{}, line {}: a row of numbers stands above the header, which is on line {}",
                                 file, lines.number(), header.line));
  }
}

Lines first_content(Lines lines, std::string_view file) {
  while (!lines.done() && (holds_nothing(lines) || lines.is_comment())) lines.advance();
  if (lines.done()) throw InputError(fmt::format("{}: the file has no rows", file));
  return lines;
}

// The place, from 0, of the column that a choice such as "3" means.
std::optional<Index> place_of(std::string_view choice) {
  choice = trimmed(choice);
  Index number = 0;
  const auto [end, fault] = std::from_chars(choice.data(), choice.data() + choice.size(), number);
  if (fault != std::errc() || end != choice.data() + choice.size()) return std::nullopt;
  return number - 1;
}

// The first line of several numbers, one of them at `place`. Its columns are called by their numbers.
Header find_rows(const Lines& top, std::string_view file, Index place) {
  const Lines first = first_content(top, file);
  for (Lines lines = first; !lines.done() && lines.number() <= searched_lines; lines.advance()) {
    if (lines.is_comment()) continue;
    // As in `assume_header`, spaces come before commas.
    for (const char separator : {'\t', ';', ' ', ','}) {
      const Names cells = peek_cells(lines, separator);
      if (std::ssize(cells) <= place || !looks_numeric(cells[place])) continue;
      if (std::ranges::count_if(cells, looks_numeric) < 2) continue;
      if (separator == ' ' && std::ranges::any_of(cells, [](auto& cell) { return cell.ends_with(','); }))
        continue;
      Header header{Names(cells.size()), separator, lines.number(), lines};
      for (Index column = 0; column < filled(cells); ++column)
        header.names[column] = fmt::to_string(column + 1);
      return header;
    }
  }
  throw InputError(fmt::format("{}, line {}: expected rows with a number in column {}, but found {}", file,
                               first.number(), place + 1, excerpt(first.current())));
}

}  // namespace

Names names_found(Lines lines, const Names& wanted) {
  const Names found = missing_from(missing_from(search(lines, wanted).names, wanted), wanted);
  return found.empty() ? wanted : found;
}

Header find_choices(Lines lines, std::string_view file, const Names& choices) {
  Names names;
  for (const std::string& choice : choices) {
    if (!place_of(choice)) names.push_back(choice);
    if (place_of(choice).value_or(0) < 0)
      throw InputError(fmt::format("{}: there is no column {}; they are numbered from 1", file, choice));
  }
  Header header = names.empty() ? find_rows(lines, file, place_of(choices[0]).value_or(0))
                                : find_header(lines, file, names);
  // A column may be called 2 without being the second.
  for (std::string& name : header.names)
    if (place_of(name)) name.insert(0, "column ");
  for (const std::string& choice : choices) {
    const std::optional<Index> place = place_of(choice);
    if (!place) continue;
    if (*place >= std::ssize(header.names))
      throw InputError(fmt::format("{}, line {}: there is no column {}; the table has {}", file, header.line,
                                   choice, header.names.size()));
    if (position_of(names, header.names[*place]) < std::ssize(names))
      throw InputError(fmt::format("{}: column {} is also chosen by its name, {}", file, choice,
                                   excerpt(header.names[*place])));
    header.names[*place] = choice;
  }
  return header;
}

Header find_header(Lines lines, std::string_view file, const Names& needed) {
  Header header = search(lines, needed);
  const Names missing = missing_from(header.names, needed);
  if (missing.empty()) {
    refuse_rows_above(lines, header, file, needed);
    return header;
  }
  if (missing.size() < needed.size()) {
    throw InputError(
        fmt::format("{}, line {}: {}", file, header.line, no_such_column(missing, header.names)));
  }
  lines = first_content(lines, file);
  throw InputError(
      fmt::format("{}, line {}: expected a header with the columns {}, separated by commas, semicolons, tabs "
                  "or spaces, but "
                  "found {}",
                  file, lines.number(), fmt::join(needed, ", "), excerpt(lines.current())));
}

Header assume_header(Lines lines, std::string_view file, const Names& names) {
  if (Header named = search(lines, names);
      missing_from(named.names, names).empty() && filled(named.names) == std::ssize(names)) {
    return find_header(lines, file, names);
  }
  const Lines first = first_content(lines, file);
  for (lines = first; !lines.done() && lines.number() <= searched_lines; lines.advance()) {
    if (lines.is_comment()) continue;
    Header header{.names = names, .separator = separators[0], .line = lines.number(), .rows = lines};
    // Spaces come before commas here: "0,5 1,5" is two numbers.
    for (const char separator : {'\t', ';', ' ', ','}) {
      header.separator = separator;
      if (is_data(lines, separator, names, names)) return header;
    }
    // Neither a title nor a good row: it is reported rather than skipped.
    for (const char separator : separators) {
      header.separator = separator;
      const Names cells = peek_cells(lines, separator);
      const bool starts_with_number = !cells.empty() && looks_numeric(cells[0]);
      const bool fits = filled(cells) == std::ssize(names);
      if (starts_with_number && cells.size() > 1) return header;
      if (fits && std::ranges::any_of(cells, looks_numeric)) return header;
    }
  }
  throw InputError(fmt::format("{}, line {}: expected {} columns of numbers ({}), but found {}", file,
                               first.number(), names.size(), fmt::join(names, ", "),
                               excerpt(first.current())));
}

}  // namespace orrery::io
