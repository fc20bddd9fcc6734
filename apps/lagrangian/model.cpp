#include "lagrangian/model.hpp"

#include <fmt/core.h>

#include <orrery/core.hpp>
#include <orrery/core/io/file.hpp>
#include <orrery/core/span.hpp>
#include <orrery/ml/flat_model.hpp>

#include "common/progress.hpp"

namespace orrery::app::lagrangian {
namespace {

constexpr std::string_view file_kind = "lagrangian model";

// A damaged file must not get as far as an op's own message about shapes.
bool is_sound(const Model& model) {
  const nn::StateEncoding& encoding = model.network.parts().encoding;
  const Index columns = 2 * encoding.coordinates() + std::ssize(model.context);
  if (std::ssize(model.range.low) != columns || std::ssize(model.range.high) != columns ||
      !all(tensor(model.range.low) <= tensor(model.range.high)).item<bool>() ||
      !all(isfinite(ravel(model.network))).item<bool>())
    return false;
  try {
    const States probe = unpacked(zeros({1, columns}), encoding.coordinates());
    if (model.network.form() == Form::baseline)
      return model.accelerations(probe).size() == model.network.parts().net.widths().back();
    return model.network.lagrangian(model.scaled(probe)).size() == 1;
  } catch (const Error&) {
    return false;
  }
}

Model load_machine(const io::Archive& archive, const std::string& name) {
  const physics::Machine machine = physics::Machine::from_archive(archive, name);
  // A machine that a program of the user's saved has neither.
  const auto parse = [&](const std::string& key) {
    return archive.metadata.contains(key) ? Json::parse(archive.metadata.at(key), name) : Json();
  };
  return {.machine = machine,
          .range = {machine.low.to_vector(), machine.high.to_vector(), machine.angles,
                    2 * std::numbers::pi / select(machine.units, 0, 0).item()},
          .settings = parse("settings"),
          .results = parse("results")};
}

}  // namespace

Range Model::range_for(Index coordinates) const {
  return network.form() == Form::graph ? range.for_sites(coordinates) : range;
}

States Model::scaled(States states) const {
  if (!context.empty()) states.set("context", states["context"] / tensor(context_scales));
  return states;
}

Names Model::idle_forces() const {
  if (!machine) return {};
  Names idle;
  const std::vector<double> driven = machine->driven.to_vector();
  for (std::size_t i = 0; i < driven.size(); ++i)
    if (driven[i] == 0) idle.push_back(fmt::format("f{}", i + 1));
  return idle;
}

Tensor Model::accelerations(const States& states) const {
  if (!machine) return network.accelerations(scaled(states));
  return machine->accelerations(states["q"], states["v"],
                                machine->knows_forces && states.has("f") ? states["f"] : Tensor());
}

Tensor Model::predict(const States& states) const {
  const auto compiled = compile([this](const States& some) { return accelerations(some); });
  const Index rows_at_once = std::max<Index>(1, 4096 / states["q"].size(1));
  Tensors parts;
  for (Index first = 0; first < states.rows(); first += rows_at_once) {
    try {
      parts.push_back(compiled(map_tensors(states.slice(first, first + rows_at_once), contiguous)));
    } catch (const RowError& error) {
      throw RowError(first + error.row(), std::string(error.cause()));
    }
  }
  return concatenate(parts);
}

Tensor Model::predict(const StateTable& input) const {
  try {
    Tensor result = predict(input.states);
    return require_rows(
        result, all(isfinite(result), 1),
        machine ? "the fitted mass matrix is not positive at this state, or the accelerations overflow"
                : "the accelerations overflow at this state");
  } catch (const RowError& error) {
    throw Error(fmt::format("{}: {}", input.table.where(error.row()), error.cause()));
  }
}

void Model::require_coordinates(Index coordinates, const std::string& source) const {
  const Index own = machine ? machine->coordinates() : network.parts().encoding.coordinates();
  const bool is_ring = network.form() == Form::graph;
  if (is_ring ? coordinates < 3 : coordinates != own)
    throw InputError(fmt::format("{} has {} coordinates, but the model takes {}", source, coordinates,
                                 is_ring ? "a ring of at least 3" : std::to_string(own)));
}

void Model::require_known_forces(const std::string& source) const {
  if (machine ? !machine->knows_forces : network.force_scale == 0)
    throw InputError(fmt::format(
        "{} gives forces, but this model cannot tell their effect, since free motion does not "
        "show how heavy a system is. {}",
        source,
        machine ? "Fit it to recordings with --forces" : "Train it on a table with the forces f1, f2, ..."));
}

Index Model::check_and_count_outside(const StateTable& input, const std::string& source) const {
  require_coordinates(input.coordinates(), source);
  if (input.states.has("f") && any(input.states["f"] != 0).item<bool>()) require_known_forces(source);

  const Range box = range_for(input.coordinates());
  const Tensor rows = packed(input.states);
  Index count = 0;
  std::string first;
  for (Index row = 0; row < rows.size(0); ++row) {
    const auto column = box.find_outside(as_span<double>(rows).subspan(row * rows.size(1), rows.size(1)));
    if (column && count++ == 0)
      first =
          fmt::format("{}, where {}", input.table.where(row), explain_outside(*column, input.coordinates()));
  }
  if (count > 0)
    note(fmt::format("Warning: {} of {} states are outside the training range, first at {}", count,
                     rows.size(0), first));
  return count;
}

std::string Model::explain_outside(Index column, Index coordinates) const {
  const bool is_velocity = column / coordinates == 1;
  const char* outlook = "The model may be far off there.";
  if (results.has("form") && results["form"] == Json("chain")) {
    outlook = "The model holds there if the machine is still a rigid chain.";
  } else if (is_velocity && !machine && network.form() == Form::structured) {
    outlook = "The model holds at such speeds if the true Lagrangian is quadratic in them.";
  }
  return fmt::format("{} is not within {}. {}", state_columns(coordinates, context)[column],
                     range_for(coordinates).describe(column), outlook);
}

void Model::save(const std::filesystem::path& path) const {
  if (machine) {
    io::Archive archive = machine->to_archive();
    archive.metadata["settings"] = settings.dump();
    archive.metadata["results"] = results.dump();
    return io::save_safetensors(path, archive);
  }
  ModelFile file(file_kind);
  network.save(file);
  file.set("context", Json(std::vector<Json>(context.begin(), context.end())).dump());
  if (!context.empty()) file.add("context_scales", tensor(context_scales));
  file.add("trained.low", tensor(range.low));
  file.add("trained.high", tensor(range.high));
  file.set("settings", settings.dump());
  file.set("results", results.dump());
  file.save(path);
}

Model Model::load(const std::filesystem::path& path) {
  const std::string bytes = io::read_file(path);
  if (const io::Archive archive = io::parse_safetensors(bytes, path.string());
      physics::Machine::is_in(archive))
    return load_machine(archive, path.string());
  const ModelFile file = ModelFile::parse(bytes, path.string(), file_kind);
  const auto parse = [&](const std::string& key) { return Json::parse(file.text(key), path.string()); };
  Model model{.network = Network::load(file), .settings = parse("settings"), .results = parse("results")};
  for (const Json& name : parse("context").items()) model.context.push_back(name.text());
  if (!model.context.empty())
    model.context_scales = file.read("context_scales", zeros({std::ssize(model.context)})).to_vector();
  model.range = {file.tensor("trained.low").to_vector(), file.tensor("trained.high").to_vector(),
                 model.network.parts().encoding.angles};
  if (!is_sound(model)) file.refuse("its weights are not finite, or its parts do not fit together");
  return model;
}

}  // namespace orrery::app::lagrangian
