#include <algorithm>
#include <fstream>
#include <utility>

#include <fmt/format.h>

#include <orrery/core/in_order.hpp>
#include <orrery/core/io/table_pieces.hpp>

#include "io/read_file.hpp"
#include "io/read_table.hpp"
#include "io/text.hpp"

namespace orrery::io {
namespace {

Table parse_with_some(std::string text, std::string_view file, const std::vector<std::string>& wanted) {
  const std::vector<std::string> needed = names_found(lines_of(text, file), wanted);
  return parse_table(std::move(text), file, needed);
}

bool stands_alone(const Record& record, const Header& header) {
  for (Index column = 0; column < filled(record); ++column) {
    const std::string_view cell = record[column];
    if (cell.empty()) continue;
    if (column >= std::ssize(header.names) || header.names[column].empty()) return false;
    if (cell.find(',') != std::string_view::npos && looks_numeric(cell)) return false;
  }
  return true;
}

}  // namespace

Table read_table_with_some(const std::filesystem::path& path, const std::vector<std::string>& wanted) {
  return parse_with_some(read_file(path, max_table_bytes), path.string(), wanted);
}

TablePieces::TablePieces(const std::filesystem::path& path, const std::vector<std::string>& wanted,
                         std::int64_t piece_bytes)
    : name_(path.string()) {
  const MappedFile mapped(path, max_table_bytes);
  const std::string_view text = mapped.bytes();
  const auto end_piece = [&](std::size_t end) {
    Cut& cut = cuts_.back();
    cut.length = end - cut.start;
    cut.hash = std::hash<std::string_view>{}(text.substr(cut.start, cut.length));
    mapped.release();
  };

  if (std::filesystem::is_regular_file(path) && std::ssize(text) > piece_bytes) {
    needed_ = names_found(lines_of(text, name_), wanted);
    header_ = std::make_shared<Header>(find_header(lines_of(text, name_), name_, needed_));
    RecordReader reader(header_->separator);
    bool has_row = false;
    for (Lines lines = header_->rows; !lines.done();) {
      const Cut here{.start = static_cast<std::size_t>(lines.current().data() - text.data()),
                     .line = lines.number()};
      if (cuts_.empty()) cuts_.push_back(here);
      if (lines.is_comment()) {
        lines.advance();
        continue;
      }
      const Record* record = reader.read(lines);
      if (record == nullptr) break;  // Reading the last piece will say why.
      if (!stands_alone(*record, *header_)) {
        cuts_.clear();
        break;
      }
      if (filled(*record) == 0) continue;
      const std::size_t shorter_side = std::min(here.start - cuts_.back().start, text.size() - here.start);
      if (has_row && std::cmp_greater_equal(shorter_side, piece_bytes)) {
        end_piece(here.start);
        cuts_.push_back(here);
      }
      has_row = true;
    }
  }
  if (cuts_.size() < 2) {
    whole_ = parse_with_some(std::string(text), name_, wanted);
    return;
  }
  end_piece(text.size());
}

Table TablePieces::read(Index piece) const {
  if (whole_) return *whole_;
  const Cut& cut = cuts_.at(piece);
  const auto cells = std::make_shared<Cells>(Cells{.file = name_, .text = std::string(cut.length, '\0')});
  std::ifstream file(name_, std::ios::binary);
  file.seekg(static_cast<std::streamoff>(cut.start)).read(cells->text.data(), std::ssize(cells->text));
  if (!file || std::hash<std::string_view>{}(cells->text) != cut.hash)
    throw InputError(fmt::format("{} was changed while it was in use", name_));
  const Header header{header_->names, header_->separator, header_->line, Lines(cells->text, cut.line)};
  return pack_rows(cells, header, needed_, piece + 1 == count());
}

void TableWriter::write(const Table& rows) {
  write(1, [&](Index) { return rows; });
}

void TableWriter::write(Index count, const std::function<Table(Index)>& make) {
  for_each_in_order(count, [&](Index piece) {
    const Table rows = make(piece);
    return [this, names = rows.names(), text = to_csv(rows)] {
      if (!names_) {
        names_ = names;
        return file_.write(text);
      }
      if (names != *names_)
        throw Error(fmt::format("TableWriter: the columns were {} and are now {}", fmt::join(*names_, ", "),
                                fmt::join(names, ", ")));
      Lines lines(text);
      RecordReader(',').read(lines);  // A name may hold a line break.
      file_.write(std::string_view(text).substr(lines.current().data() - text.data()));
    };
  });
}

}  // namespace orrery::io
