#include "circumbinary/system_table.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

#include <fmt/core.h>

#include <orrery/core/io/table_pieces.hpp>

#include "common/progress.hpp"

namespace orrery::app::circumbinary {
namespace {

// Under which of its names the table has the column of this quantity, if any.
std::optional<std::string> column_of(const io::Table& table, const Quantity& quantity,
                                     const std::string& suffix = "") {
  for (const char* name : {quantity.name, quantity.alias})
    if (name != nullptr && table.has(name + suffix)) return name + suffix;
  return std::nullopt;
}

std::vector<double> read_column(const io::Table& table, const Quantity& quantity, const std::string& name) {
  // A catalogue may have a length for one row and a period for the next. But nothing else can stand in for
  // an eccentricity or an inclination, and a gap there must not pass for 0.
  const bool may_have_gaps = quantity.alias == nullptr && quantity.member != &Elements::inclination;
  std::vector<double> values =
      table.numbers(name, may_have_gaps ? io::NonFinite::as_gaps : io::NonFinite::refuse);
  if (quantity.alias != nullptr && name != quantity.alias && table.has(quantity.alias)) {
    const auto differing = std::ranges::mismatch(values, table.numbers(quantity.alias)).in1;
    if (differing != values.end())
      table.reject(
          differing - values.begin(), name,
          fmt::format("it differs from {}, which is another name for it; rename one", quantity.alias));
  }
  return values;
}

[[noreturn]] void reject(const io::Table& table, Index row, const physics::Fault& fault, const Given& given) {
  const Quantity& quantity = quantity_named(fault.parameter);
  if (const auto column = column_of(table, quantity)) table.reject(row, *column, "it " + fault.cause);
  throw InputError(fmt::format(
      "{}: {} {}", table.where(row),
      given.has(quantity) ? std::string(quantity.option()) : "column " + fault.parameter, fault.cause));
}

}  // namespace

std::vector<std::string> SystemTable::column_names() {
  std::vector<std::string> names;
  for (const Quantity& quantity : quantities)
    for (const char* name : {quantity.name, quantity.alias})
      if (name != nullptr) names.emplace_back(name);
  return names;
}

SystemTable SystemTable::from(io::Table table, const Given& given, Needs needs) {
  std::vector<Elements> rows(table.rows(), given.centred());
  for (const Quantity& quantity : quantities) {
    const auto column = column_of(table, quantity);
    if (!column || (needs == Needs::binary_and_no_more && !quantity.is_of_binary())) continue;
    if (given.has(quantity))
      table.reject(0, *column, fmt::format("{} gives this too; leave one out", quantity.option()));
    const std::vector<double> values = read_column(table, quantity, *column);
    for (Index row = 0; row < table.rows(); ++row) rows[row].*quantity.member = values[row];
  }
  for (Index row = 0; row < table.rows(); ++row) {
    if (const auto fault = rows[row].find_fault(needs == Needs::planet)) reject(table, row, *fault, given);
    static std::atomic<bool> has_noted = false;
    if (rows[row].mu > 0.5 && table.has("mu") && !has_noted.exchange(true))
      note(fmt::format("{}: {}", table.where(row), heavier_star_note));
  }
  return {std::move(table), std::move(rows)};
}

SystemTable SystemTable::read(const std::filesystem::path& path, const Given& given, Needs needs) {
  return from(io::read_table_with_some(path, column_names()), given, needs);
}

std::vector<System> SystemTable::systems() const {
  std::vector<System> systems(rows.size());
  std::ranges::transform(rows, systems.begin(), &Elements::system);
  return systems;
}

bool SystemTable::has_errors() const {
  return std::ranges::any_of(
      quantities, [&](const Quantity& quantity) { return column_of(table, quantity, "_err").has_value(); });
}

std::vector<Given> SystemTable::uncertainties(const Given& given) const {
  std::vector<Given> each(rows.size());
  for (const Quantity& quantity : quantities) {
    const auto column = column_of(table, quantity, "_err");
    if (!column) continue;
    const std::vector<double> errors = table.numbers(*column, io::NonFinite::as_gaps);
    for (Index row = 0; row < table.rows(); ++row) {
      const double error = errors[row];
      const double value = rows[row].*quantity.member;
      if (error < 0) table.reject(row, *column, fmt::format("it is {}, but an error is at least 0", error));
      if (error > 0 && !std::isnan(value))
        each[row].items.push_back({&quantity, Distribution::measured(value, error, error)});
    }
  }
  for (Given& row : each) row.items.insert(row.items.end(), given.items.begin(), given.items.end());
  return each;
}

}  // namespace orrery::app::circumbinary
