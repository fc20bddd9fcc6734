#include "lagrangian/recordings.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <regex>

#include <fmt/format.h>

#include <orrery/physics/identification/identify.hpp>

#include "common/progress.hpp"

namespace orrery::app::lagrangian {
namespace {

using physics::Samples;

// Over half an hour of a double pendulum at 1 kHz, which keeps the memory below 1 GB.
Index most_rows(Index coordinates) { return 4'000'000 / std::max<Index>(coordinates, 2); }

// In a list of velocities or forces, for a coordinate that has none.
bool is_placeholder(const std::string& choice) { return choice == "0" || choice == "-" || choice == "none"; }

// Rows without a time are gaps too.
std::vector<Index> rows_in_order(const io::Table& table, const std::string& column, const Samples& times) {
  std::vector<Index> rows;
  for (Index row = 0; row < table.rows(); ++row) {
    if (std::isnan(times[row])) continue;
    if (!rows.empty() && times[row] < times[rows.back()])
      table.reject(row, column,
                   fmt::format("time runs backwards, from {} to {}; put each run in a file of its own",
                               times[rows.back()], times[row]));
    rows.push_back(row);
  }
  return rows;
}

std::array<double, 2> read_point(const std::string& text) {
  const Names parts = split_names(text);
  std::array<double, 2> point{NAN, NAN};
  for (std::size_t i = 0; i < 2 && parts.size() == 2; ++i) {
    const char* end = parts[i].data() + parts[i].size();
    if (std::from_chars(parts[i].data(), end, point[i]).ptr != end) point[i] = NAN;
  }
  if (!std::isfinite(point[0] + point[1]))
    throw InputError(fmt::format("--pivot is \"{}\"; give its x and y, as in 320,48.5", text));
  return point;
}

// The x and y of a point on a rod are one coordinate, and no equations in both can keep to the circle.
void refuse_points_on_circles(const std::string& file, const Names& names, std::span<const Samples> columns) {
  for (std::size_t i = 0; i + 1 < columns.size(); ++i) {
    const auto circle = physics::fit_circle({columns[i], columns[i + 1]});
    if (!circle) continue;
    // Two coordinates in step trace a line, which is also part of a huge circle.
    std::vector<double> bearings;
    for (std::size_t row = 0; row < columns[i].size(); ++row) {
      const double bearing =
          std::atan2(columns[i][row] - circle->centre[0], std::abs(columns[i + 1][row] - circle->centre[1]));
      if (std::isfinite(bearing)) bearings.push_back(bearing);
    }
    const auto [least, most] = std::ranges::minmax(bearings);
    const double bulge = circle->radius * (1 - std::cos((most - least) / 2));
    if (most - least > 0.3 && circle->scatter < 0.02 * std::min(bulge, 0.3 * circle->radius))
      throw InputError(
          fmt::format("{}: columns {} and {} keep to a circle, so they are one angle. Give the x and y of a "
                      "pendulum's bobs with --bobs",
                      file, names[i], names[i + 1]));
  }
}

}  // namespace

void RecordingOptions::declare(Options& options) {
  options.paths("files", files_, "A table of measurements, with one run of the machine");
  options.heading("Columns, by name or by number from 1");
  options.text("--time", time_, "The time, in any unit");
  options.text("--angles", angles_, "Angles from any zero, absolute or relative, as in theta1,theta2");
  options.text("--positions", positions_, "Coordinates that are not angles");
  options.text("--bobs", bobs_, "Instead of angles, the x and y of a pendulum's bobs: x1,y1,x2,y2");
  options.text("--velocities", velocities_, "One for each coordinate, or none where there is none");
  options.text("--forces", forces_, "Applied forces or torques, likewise");
  options.heading("Their meaning");
  options.flag("--degrees", degrees_, "The angles are in degrees, and the model's will be too");
  options.flag("--radians", radians_, "They are in radians, even if they look like degrees");
  options.text("--pivot", pivot_, "X,Y of the bobs' pivot (default the centre of the first bob's circle)");
  options.number("--from", from_, {-1e300, 1e300}, "Leave out the rows before this time");
  options.number("--until", until_, {-1e300, 1e300}, "And those after this");
  options.require("files");
  options.require("--time");
  options.exclude("--degrees", {"--radians"});
  options.exclude("--bobs", {"--angles", "--degrees"});
}

Index RecordingOptions::angles() const {
  return std::ssize(split_names(angles_)) + std::ssize(split_names(bobs_)) / 2;
}

Names RecordingOptions::names() const {
  Names names = bobs_.empty() ? split_names(angles_) : numbered("link ", angles());
  std::ranges::copy(split_names(positions_), std::back_inserter(names));
  for (std::string& name : names)
    if (name.find_first_not_of("0123456789") == std::string::npos) name.insert(0, "column ");
  return names;
}

Json RecordingOptions::to_json() const {
  return {{"time", time_},     {"angles", angles_},         {"positions", positions_}, {"bobs", bobs_},
          {"forces", forces_}, {"velocities", velocities_}, {"degrees", degrees_}};
}

void RecordingOptions::check() const {
  const auto require = [](bool holds, const std::string& message) {
    if (!holds) throw InputError(message);
  };
  const Index n = std::ssize(names());
  const Index velocities = std::ssize(split_names(velocities_));
  const Names forces = split_names(forces_);
  require(split_names(bobs_).size() % 2 == 0, "--bobs needs an x and a y for each bob");
  require(n > 0, "name the coordinates' columns with --angles, --positions or --bobs");
  require(n <= physics::most_identified_coordinates,
          fmt::format("there are {} coordinates, and a fit takes at most {}", n,
                      physics::most_identified_coordinates));
  require(pivot_.empty() || !bobs_.empty(), "--pivot goes with --bobs");
  require(velocities == 0 || velocities == n,
          fmt::format("--velocities has {} columns for {} coordinates; write none for one that is missing",
                      velocities, n));
  // The coordinates that a shorter list acts on are found by trying each choice.
  require(std::ssize(forces) == n || forces.empty() ||
              (std::ssize(forces) < n && n <= 4 && std::ranges::none_of(forces, is_placeholder)),
          fmt::format("--forces has {} columns for {} coordinates; give one for each, angles first, and "
                      "write none for a coordinate without a force",
                      forces.size(), n));
}

std::vector<Samples> RecordingOptions::angles_of_bobs(const std::string& file,
                                                      std::vector<Samples> columns) const {
  std::vector<physics::Track> bobs;
  for (std::size_t i = 0; i < columns.size(); i += 2)
    bobs.push_back({std::move(columns[i]), std::move(columns[i + 1])});
  if (!pivot_.empty()) return physics::link_angles(bobs, read_point(pivot_));
  const auto circle = physics::fit_circle(bobs[0]);
  if (!circle || circle->scatter > 0.03 * circle->radius)
    throw InputError(
        fmt::format("{}: the first bob does not keep to a circle. List the bobs from the pivot outwards, or "
                    "give --pivot X,Y",
                    file));
  note(fmt::format("{}: the pivot is at {:.5g},{:.5g}, and the first link is {:.5g} long", file,
                   circle->centre[0], circle->centre[1], circle->radius));
  return physics::link_angles(bobs, circle->centre);
}

physics::Recording RecordingOptions::read(const std::filesystem::path& path) const {
  Names choices{time_};
  for (const std::string& list : {angles_, bobs_, positions_})
    std::ranges::copy(split_names(list), std::back_inserter(choices));
  for (const std::string& list : {velocities_, forces_})
    std::ranges::remove_copy_if(split_names(list), std::back_inserter(choices), is_placeholder);
  for (const std::string& choice : choices)
    if (std::ranges::count(choices, choice) > 1)
      throw InputError(fmt::format("the column {} is chosen twice", choice));
  const io::Table table = io::read_table_by_name_or_number(path, choices);

  const Samples times = table.numbers(time_, io::NonFinite::as_gaps);
  std::vector<Index> rows = rows_in_order(table, time_, times);
  std::erase_if(rows, [&](Index row) {
    return times[row] < from_.value_or(-HUGE_VAL) || times[row] > until_.value_or(HUGE_VAL);
  });
  const auto columns = [&](const Names& chosen, bool may_be_missing = false) {
    std::vector<Samples> all(chosen.size());
    for (std::size_t i = 0; i < chosen.size(); ++i) {
      if (may_be_missing && is_placeholder(chosen[i])) continue;
      const Samples values = table.numbers(chosen[i], io::NonFinite::as_gaps);
      for (const Index row : rows) all[i].push_back(values[row]);
    }
    return all;
  };

  physics::Recording recording{path.string(), columns({time_})[0], columns(split_names(angles_)),
                               columns(split_names(velocities_), true), columns(split_names(forces_), true)};
  const Names labels = names();
  for (std::size_t i = 0; i < recording.positions.size() && !degrees_ && !radians_; ++i) {
    if (std::regex_search(labels[i], std::regex("(^|[^a-z])deg(s|rees?)?($|[^a-z])|°", std::regex::icase)) ||
        physics::can_only_be_degrees(recording.times, recording.positions[i], recording.forces))
      throw InputError(
          fmt::format("{}: {} makes no sense in radians. Give --degrees, or --radians if they really are. An "
                      "angle that winds a spring goes among the --positions",
                      recording.name, labels[i]));
  }
  if (!bobs_.empty()) recording.positions = angles_of_bobs(recording.name, columns(split_names(bobs_)));
  std::vector<Samples> lengths = columns(split_names(positions_));
  refuse_points_on_circles(recording.name, split_names(positions_), lengths);
  std::ranges::move(lengths, std::back_inserter(recording.positions));
  return recording;
}

std::vector<physics::Recording> RecordingOptions::read() const {
  check();
  std::vector<physics::Recording> recordings;
  const Index limit = most_rows(std::ssize(names()));
  Index rows = 0;
  for (const std::filesystem::path& path : files_) {
    rows += std::ssize(recordings.emplace_back(read(path)).times);
    if (rows > limit)
      throw InputError(fmt::format(
          "{} brings the rows to {}, and a fit takes at most {}; choose a part with --from and --until",
          path.string(), rows, limit));
  }
  return recordings;
}

}  // namespace orrery::app::lagrangian
