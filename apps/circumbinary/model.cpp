#include "circumbinary/model.hpp"

#include <cmath>

#include <fmt/core.h>

#include <orrery/core/compile.hpp>
#include <orrery/core/ops.hpp>
#include <orrery/ml/model_file.hpp>

namespace orrery::app::circumbinary {
namespace {

constexpr std::string_view file_kind = "circumbinary classifier";

// builtin.safetensors, which docs/circumbinary.md says how to make again.
// NOLINTNEXTLINE(modernize-avoid-c-arrays): the compiler counts the bytes.
constexpr unsigned char builtin_bytes[] = {
#include "circumbinary/builtin.inc"
};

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

}  // namespace

const char* name_of(Resonance resonance) {
  return resonance == Resonance::fraction ? "fraction" : "distance";
}

Resonance resonance_named(std::string_view name) {
  return name == "distance" ? Resonance::distance : Resonance::fraction;
}

Tensor features(std::span<const System> systems, Resonance resonance) {
  const BlankTensor table = blank_tensor({std::ssize(systems), feature_count}, float32);
  auto next = table.elements<float>().begin();
  for (const System& system : systems) {
    const double period_ratio = system.a * std::sqrt(system.a);
    const double past_integer = period_ratio - std::floor(period_ratio);
    const double nearness =
        resonance == Resonance::fraction ? past_integer / 2 : 0.5 - std::abs(past_integer - 0.5);
    for (const double feature : {system.light_mass(), offset(system), system.e, nearness})
      *next++ = static_cast<float>(feature);
  }
  return table.tensor;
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
    forward(features(some, resonance)).copy_to(&probabilities[first], float64);
  }
  return probabilities;
}

void save_model(const std::filesystem::path& path, const Model& model) {
  ModelFile file(file_kind);
  file.add_mlp("network", model.network);
  file.add("centre", model.centre);
  file.add("scale", model.scale);
  file.set("resonance", name_of(model.resonance));
  write_interval(file, "e", model.coverage.e);
  write_interval(file, "mu", model.coverage.mu);
  write_interval(file, "offset", model.coverage.offset);
  file.set("periods", std::to_string(model.horizon.periods));
  file.set("phases", std::to_string(model.horizon.phases));
  file.set("settings", model.settings.dump());
  file.set("results", model.results.dump());
  file.save(path);
}

Model load_model(const std::filesystem::path& path) {
  const std::string name = path.empty() ? "the built-in model" : path.string();
  const ModelFile file =
      path.empty() ? ModelFile::parse({reinterpret_cast<const char*>(builtin_bytes), sizeof builtin_bytes},
                                      name, file_kind)
                   : ModelFile::load(path, file_kind);
  const Tensor one_per_feature = zeros({feature_count}, float32);
  Model model{
      .network = file.read_mlp("network"),
      .centre = file.read("centre", one_per_feature),
      .scale = file.read("scale", one_per_feature),
      .resonance = resonance_named(file.text("resonance")),
      .coverage = {read_interval(file, "e"), read_interval(file, "mu"), read_interval(file, "offset")},
      .horizon = {read_count(file, "periods", physics::Integration::most_periods),
                  static_cast<int>(read_count(file, "phases", physics::Phases::most))},
      .settings = Json::parse(file.text("settings"), name),
      .results = Json::parse(file.text("results"), name),
  };
  if (file.text("resonance") != name_of(model.resonance))
    file.refuse("it uses an unknown measure of resonance");
  const std::vector<Index> widths = model.network.widths();
  if (widths.front() != feature_count || widths.back() == 0)
    file.refuse("its network has the wrong inputs or outputs");
  // Or every system would quietly be called unstable.
  if (!all(isfinite(ravel(Tensors{ravel(model.network), model.centre, 1 / model.scale}))).item<bool>())
    file.refuse("some of its weights are not finite");
  return model;
}

}  // namespace orrery::app::circumbinary
