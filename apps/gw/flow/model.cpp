#include "gw/flow/model.hpp"

#include <fmt/core.h>

#include <orrery/core/ops.hpp>

#include "common/workspace.hpp"

namespace orrery::app::gw {
namespace {

constexpr std::string_view file_kind = "gw-flow";
// Wider than in training, where the flow would only undo them. Its efficiency is set by the few draws at
// which it is too thin, and on injections these raise the median by a sixth.
constexpr flows::Tails tails_for_drawing{.share = 0.3, .width = 1.35};

// Before the flow is built, so that a false size cannot ask for more memory than the file holds.
void require_sizes(const ModelFile& file, const Recipe& recipe) {
  for (Index step = 0; step < recipe.transforms; ++step) {
    const std::string network = fmt::format("flow.steps.{}.conditioner", step);
    file.read(network + ".input.bias", zeros({recipe.hidden}, float32));
    for (Index block = 0; block < recipe.blocks; ++block)
      file.read(fmt::format("{}.blocks.{}.layers.0.weight", network, block),
                zeros({recipe.hidden, recipe.hidden}, float32));
  }
}

}  // namespace

void Model::save(const std::filesystem::path& path) const {
  ModelFile file(file_kind);
  setup.store(file);
  file.set("recipe", recipe.to_json().dump());
  file.set("context", fmt::format("{}", context));
  file.set("settings", settings.dump());
  file.set("results", results.dump());
  std::vector<double> scaling;
  for (const flows::Support& support : flow.supports)
    scaling.insert(scaling.end(), {support.centre, support.half_width});
  file.add("parameters", tensor(scaling, {std::ssize(flow.supports), 2}));
  file.add("flow", flow);
  file.add("encoder", encoder);
  file.save(path);
}

Model Model::load(const std::filesystem::path& path) {
  const ModelFile file = ModelFile::load(path, file_kind);
  Model model{Setup::stored_in(file), read_json(file, "recipe", Recipe::from_json)};
  const double context = file.number("context");
  const std::vector<double> scaling = file.tensor("parameters").to_vector();
  if (std::isnan(context) || context < 1 || context > 1e5 || scaling.empty() ||
      scaling.size() > 2 * parameter_fields.size())
    file.refuse("it is damaged: its numbers of inputs and parameters are impossible");
  model.context = static_cast<Index>(context);
  require_sizes(file, model.recipe);
  std::vector<flows::Support> supports;
  for (std::size_t at = 1; at < scaling.size(); at += 2)
    supports.push_back(flows::Support::real(scaling[at - 1], scaling[at]));
  model.flow = file.read("flow", flows::Flow(supports, Key(), model.recipe.flow_options(model.context)));
  if (model.recipe.is_paper) {
    const Index numbers = 2 * model.recipe.vectors;
    model.encoder = file.read(
        "encoder", decltype(model.encoder){
                       {"basis", zeros({2 * model.setup.conditioning.grid().size(), numbers}, float32)},
                       {"scale", zeros({numbers * std::ssize(model.setup.psds)}, float32)}});
  } else {
    model.flow.tails = tails_for_drawing;
  }
  model.settings = read_json(file, "settings", std::identity{});
  model.results = read_json(file, "results", std::identity{});
  return model;
}

std::string Model::identity() const { return fingerprint(settings.dump() + results.dump()); }

Work Model::work(Index draws) const {
  return {2 * static_cast<double>(count_parameters(flow) * draws), static_cast<double>(draws) / 1e4};
}

Reading Model::read(const Likelihood& event, const SourcePrior& prior) const {
  Reading reading =
      recipe.is_paper ? paper_reading(event, prior, setup, encoder) : peak_reading(event, prior);
  if (reading.context.size() != context || reading.dimensions != std::ssize(flow.supports))
    throw InputError("the model is damaged: its flow does not fit its own prior and detectors");
  return reading;
}

}  // namespace orrery::app::gw
