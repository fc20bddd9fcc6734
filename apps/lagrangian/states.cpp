#include "lagrangian/states.hpp"

#include <regex>
#include <sstream>

#include <fmt/core.h>

#include <orrery/core/ops.hpp>

namespace orrery::app::lagrangian {
namespace {

// The highest number among the columns q* and v*, so that a gap or a missing partner is reported.
Index count_coordinates(const io::Table& table, const std::filesystem::path& path) {
  const std::regex pattern(R"(\s*[qQvV]([0-9]{1,9})\s*)");
  Index highest = 0;
  for (const std::string& name : table.names()) {
    std::smatch match;
    if (!std::regex_match(name, match, pattern)) continue;
    const Index number = std::stoll(match[1]);
    if (number == 0 || number > most_coordinates)
      throw InputError(fmt::format("{} has a column {}, but coordinates are numbered from 1 to at most {}",
                                   path.string(), name, most_coordinates));
    highest = std::max(highest, number);
  }
  return highest;
}

}  // namespace

Names numbered(std::string_view letter, Index count) {
  Names names;
  for (Index number = 1; number <= count; ++number) names.push_back(fmt::format("{}{}", letter, number));
  return names;
}

Names split_names(const std::string& list) {
  Names names;
  std::istringstream stream(list);
  for (std::string name; std::getline(stream >> std::ws, name, ',');)
    names.push_back(name.substr(0, name.find_last_not_of(' ') + 1));
  return names;
}

Names state_columns(Index coordinates, const Names& context) {
  Names names = numbered("q", coordinates);
  for (const Names& more : {numbered("v", coordinates), context})
    names.insert(names.end(), more.begin(), more.end());
  return names;
}

Tensor read_columns(const io::Table& table, const Names& columns) {
  Tensors values;
  for (const std::string& column : columns) values.push_back(tensor(table.numbers(column)));
  return stack(values, 1);
}

Tensor read_forces(const io::Table& table, Index coordinates, const Names& idle) {
  Tensors values;
  for (const std::string& column : numbered("f", coordinates)) {
    const bool is_zero = !table.has(column) && std::ranges::count(idle, column) > 0;
    values.push_back(is_zero ? zeros({table.rows()}) : tensor(table.numbers(column)));
  }
  return stack(values, 1);
}

void add_columns(io::Table& table, const Names& columns, const Tensor& values) {
  for (Index index = 0; index < std::ssize(columns); ++index)
    table.add(columns[index], select(values, 1, index).to_vector());
}

StateTable read_states(const std::filesystem::path& path, const Names& context, const Names& idle) {
  StateTable input{io::read_table(path, state_columns(1, context))};
  const Index coordinates = count_coordinates(input.table, path);
  for (const char* letter : {"q", "v"})
    input.states.set(letter, read_columns(input.table, numbered(letter, coordinates)));
  if (!context.empty()) input.states.set("context", read_columns(input.table, context));
  const Names forces = numbered("f", coordinates);
  if (std::ranges::any_of(forces, [&](const std::string& name) { return input.table.has(name); }))
    input.states.set("f", read_forces(input.table, coordinates, idle));
  return input;
}

StateTable read_labelled_states(const std::filesystem::path& path, const Names& context, const Names& idle) {
  StateTable input = read_states(path, context, idle);
  input.states.set("a", read_columns(input.table, numbered("a", input.coordinates())));
  if (input.table.has("lagrangian"))
    input.states.set("lagrangian", tensor(input.table.numbers("lagrangian")));
  return input;
}

io::Table to_table(const States& states, const Names& context) {
  io::Table table;
  for (const char* letter : {"q", "v", "f", "a"})
    if (states.has(letter)) add_columns(table, numbered(letter, states[letter].size(1)), states[letter]);
  if (!context.empty()) add_columns(table, context, states["context"]);
  if (states.has("lagrangian")) table.add("lagrangian", states["lagrangian"].to_vector());
  return table;
}

StudyFiles StudyFiles::in_folder(const std::filesystem::path& folder) {
  const std::filesystem::path values = folder / "double_pendulum_y_lagrangian_train.txt";
  return {folder / "double_pendulum_x_train.txt", folder / "double_pendulum_y_acc_train.txt",
          std::filesystem::exists(values) ? values : ""};
}

States StudyFiles::read() const {
  const auto read_file = [](const std::filesystem::path& path, const Names& columns) {
    return read_columns(io::read_headerless_table(path, columns), columns);
  };
  const Tensors halves = split(read_file(states, state_columns(2, {})), 2, 1);
  States data{{"q", contiguous(halves[0])}, {"v", contiguous(halves[1])}};
  const auto read_labels = [&](const std::filesystem::path& path, const Names& columns) {
    Tensor labels = read_file(path, columns);
    if (labels.size(0) != data.rows())
      throw InputError(fmt::format("{} has {} rows, but {} has {}; they must match line by line",
                                   path.string(), labels.size(0), states.string(), data.rows()));
    return labels;
  };
  data.set("a", read_labels(accelerations, numbered("a", 2)));
  if (!lagrangian.empty()) data.set("lagrangian", flatten(read_labels(lagrangian, {"lagrangian"})));
  return data;
}

}  // namespace orrery::app::lagrangian
