#include "circumbinary/system_source.hpp"

#include <algorithm>

#include <fmt/core.h>

#include <orrery/core/io/table_pieces.hpp>

#include "common/workspace.hpp"

namespace orrery::app::circumbinary {

std::vector<std::int64_t> periods_of_rows(const SystemTable& input, const HorizonOptions& horizon) {
  std::vector<std::int64_t> periods;
  try {
    if (horizon.varies())
      for (const Elements& row : input.rows) periods.push_back(horizon.periods_for(row));
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", input.table.where(std::ssize(periods)), error.what()));
  }
  return periods;
}

SystemSource SystemSource::table(const std::filesystem::path& path, const Given& given,
                                 const HorizonOptions& horizon) {
  const auto pieces = std::make_shared<io::TablePieces>(path, SystemTable::column_names());
  const auto read = [=](Index index, std::int64_t first) {
    Piece piece{SystemTable::from(pieces->read(index), given), first};
    piece.periods = periods_of_rows(piece, horizon);
    return piece;
  };
  SystemSource source;
  std::vector<std::int64_t> firsts;
  std::string print;
  for (Index index = 0; index < pieces->count(); ++index) {
    source.piece_ = read(index, firsts.emplace_back(source.rows_));
    source.rows_ = source.piece_.end();
    print = fingerprint(print.append(fingerprint(source.piece_.rows)));
  }
  source.settings_ = {{"rows", source.rows_}, {"systems", print}};
  source.load_ = [=](std::int64_t row) {
    const Index index = std::ranges::upper_bound(firsts, row) - firsts.begin() - 1;
    return read(index, firsts[index]);
  };
  return source;
}

SystemSource SystemSource::draws(const Population& population, std::int64_t count, std::uint64_t seed,
                                 const HorizonOptions& horizon) {
  constexpr std::int64_t piece_rows = 4096;
  SystemSource source;
  source.rows_ = count;
  source.settings_ = Json{{"rows", count}}.with(population.to_json());
  source.load_ = [=](std::int64_t row) {
    const std::int64_t first = row - row % piece_rows;
    Piece piece{population.draw(first, std::min(piece_rows, count - first), seed), first};
    if (horizon.varies())
      for (const Elements& drawn : piece.rows) piece.periods.push_back(horizon.periods_for(drawn));
    return piece;
  };
  source.piece_at(0);  // Most faults show here, before any work.
  return source;
}

const SystemSource::Piece& SystemSource::piece_at(std::int64_t row) {
  if (row < piece_.first || row >= piece_.end()) piece_ = load_(row);
  return piece_;
}

}  // namespace orrery::app::circumbinary
