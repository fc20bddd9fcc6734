#include "circumbinary/model.hpp"

#include <fmt/core.h>

#include <orrery/core/compile.hpp>
#include <orrery/core/ops.hpp>
#include <orrery/ml/model_file.hpp>

namespace orrery::app::circumbinary {
namespace {

constexpr std::string_view file_kind = "circumbinary classifier";

// docs/circumbinary.md says how to make these again.
// NOLINTBEGIN(modernize-avoid-c-arrays): the compiler counts the bytes.
constexpr unsigned char planar_bytes[] = {
#include "circumbinary/builtin.inc"
};
constexpr unsigned char spatial_bytes[] = {
#include "circumbinary/builtin_spatial.inc"
};
// NOLINTEND(modernize-avoid-c-arrays)

Interval read_interval(const ModelFile& file, const std::string& name) {
  return {file.number("trained." + name + ".low"), file.number("trained." + name + ".high")};
}

void write_interval(ModelFile& file, const std::string& name, const Interval& interval) {
  file.set("trained." + name + ".low", fmt::format("{}", interval.low));
  file.set("trained." + name + ".high", fmt::format("{}", interval.high));
}

std::int64_t read_count(const ModelFile& file, const std::string& name, std::int64_t most) {
  const double count = file.number(name);
  if (!Interval{1, static_cast<double>(most)}.contains(count))
    file.refuse(fmt::format("its '{}' is {}", name, count));
  return static_cast<std::int64_t>(count);
}

Model read_model(const ModelFile& file, const std::string& name) {
  Model model{.network = file.read_mlp("network")};
  const std::vector<Index> widths = model.network.widths();
  model.features = {widths.front() == Features::spatial_count, resonance_named(file.text("resonance"))};
  if (file.text("resonance") != name_of(model.features.resonance))
    file.refuse("it uses an unknown measure of resonance");
  if (widths.front() != model.features.count() || widths.back() == 0)
    file.refuse("its network has the wrong inputs or outputs");

  const Tensor one_per_feature = zeros({model.features.count()}, float32);
  model.centre = file.read("centre", one_per_feature);
  model.scale = file.read("scale", one_per_feature);
  // Or every system would quietly be called unstable.
  if (!all(isfinite(ravel(Tensors{ravel(model.network), model.centre, 1 / model.scale}))).item<bool>())
    file.refuse("some of its weights are not finite");

  model.coverage = {read_interval(file, "e"), read_interval(file, "mu"), read_interval(file, "offset")};
  if (model.features.is_spatial) {
    model.coverage.e_planet = read_interval(file, "e_planet");
    model.coverage.inclination = read_interval(file, "inclination");
    model.coverage.is_stable_beyond = file.number("stable_beyond") == 1;
  }
  model.horizon = {read_count(file, "periods", physics::Integration::most_periods),
                   static_cast<int>(read_count(file, "phases", physics::Phases::most))};
  model.settings = Json::parse(file.text("settings"), name);
  model.results = Json::parse(file.text("results"), name);
  return model;
}

Model read_builtin(std::span<const unsigned char> bytes) {
  const std::string name = "the built-in model";
  return read_model(
      ModelFile::parse({reinterpret_cast<const char*>(bytes.data()), bytes.size()}, name, file_kind), name);
}

}  // namespace

bool Coverage::contains_but_for_offset(const System& system) const {
  return e.contains(system.e) && mu.contains(system.light_mass()) && e_planet.contains(system.e_planet) &&
         inclination.contains(system.inclination);
}

std::vector<double> Model::probabilities(std::span<const System> systems) const {
  constexpr std::size_t rows_at_once = 4096;
  const auto forward = compile([this](const Tensor& inputs) {
    const Tensor logits = select(network((inputs - centre) / scale), 1, 0);
    return sigmoid(astype(logits, float64));  // In float32 a confident answer would round to 1.
  });
  std::vector<double> probabilities(systems.size());
  for (std::size_t first = 0; first < systems.size(); first += rows_at_once) {
    const auto some = systems.subspan(first, std::min(rows_at_once, systems.size() - first));
    forward(features.of(some)).copy_to(&probabilities[first], float64);
  }
  return probabilities;
}

void Model::save(const std::filesystem::path& path) const {
  ModelFile file(file_kind);
  file.add_mlp("network", network);
  file.add("centre", centre);
  file.add("scale", scale);
  file.set("resonance", name_of(features.resonance));
  write_interval(file, "e", coverage.e);
  write_interval(file, "mu", coverage.mu);
  write_interval(file, "offset", coverage.offset);
  if (features.is_spatial) {
    write_interval(file, "e_planet", coverage.e_planet);
    write_interval(file, "inclination", coverage.inclination);
    file.set("stable_beyond", coverage.is_stable_beyond ? "1" : "0");
  }
  file.set("periods", std::to_string(horizon.periods));
  file.set("phases", std::to_string(horizon.phases));
  file.set("settings", settings.dump());
  file.set("results", results.dump());
  file.save(path);
}

Model Model::load(const std::filesystem::path& path) {
  return read_model(ModelFile::load(path, file_kind), path.string());
}

std::vector<Model> builtin_models() { return {read_builtin(planar_bytes), read_builtin(spatial_bytes)}; }

}  // namespace orrery::app::circumbinary
