#include "gw/flow/recipe.hpp"

#include <algorithm>

#include <fmt/core.h>

#include <orrery/core/ops.hpp>

#include "gw/data.hpp"

namespace orrery::app::gw {
namespace {

struct Size {
  const char* name;
  Index Recipe::* member;
  Options::Range range;
  const char* help;
};

constexpr std::size_t set_size_count = 4;
constexpr std::array<Size, 9> sizes{{
    {"waveforms", &Recipe::waveforms, {100, 1e7}, "Binaries to store; a tenth are held out"},
    {"basis-draws", &Recipe::basis_draws, {10, 1e6}, "Sources from which the basis is built"},
    {"basis", &Recipe::basis, {1, 2000}, "Complex vectors to build"},
    {"vectors", &Recipe::vectors, {1, 2000}, "How many of them to keep"},
    {"transforms", &Recipe::transforms, {1, 64}, "Steps of the flow"},
    {"blocks", &Recipe::blocks, {0, 32}, "Residual blocks in each step's network"},
    {"hidden", &Recipe::hidden, {1, 4096}, "Their width"},
    {"bins", &Recipe::bins, {1, 128}, "Of each spline"},
    {"batch", &Recipe::batch, {2, 65536}, "Examples in each step of training"},
}};

Json sizes_of(const Recipe& recipe, std::span<const Size> which) {
  Json json;
  for (const Size& size : which) json = json.with({{size.name, recipe.*size.member}});
  return json;
}

Recipe with_sizes(Recipe recipe, std::span<const Size> which, const Json& json) {
  for (const auto& [name, member, range, help] : which)
    recipe.*member = static_cast<Index>(number_within(json, name, range));
  return recipe;
}

}  // namespace

Recipe Recipe::orrery(const std::string& preset) {
  if (preset == "quick")
    return {.transforms = 4, .blocks = 1, .hidden = 48, .batch = 512, .rate = 2e-3, .minutes = 0.4};
  return {.transforms = 6, .blocks = 1, .hidden = 64, .batch = 1024, .rate = 8e-4, .minutes = 10};
}

Recipe Recipe::paper(const std::string& preset) {
  Recipe recipe{.is_paper = true,
                .waveforms = 1'000'000,
                .basis_draws = 50'000,
                .basis = 600,
                .vectors = 100,
                .transforms = 15,
                .blocks = 10,
                .hidden = 512,
                .rate = 2e-4,
                .epochs = 500};
  if (preset == "paper") return recipe;
  const bool is_quick = preset == "quick";
  return {.is_paper = true,
          .waveforms = is_quick ? 4000 : 100'000,
          .basis_draws = is_quick ? 500 : 5000,
          .basis = is_quick ? 50 : 150,
          .vectors = is_quick ? 50 : 100,
          .transforms = is_quick ? 4 : 8,
          .blocks = is_quick ? 1 : 2,
          .hidden = is_quick ? 64 : 128,
          .rate = 2e-3,
          .minutes = is_quick ? 0.5 : 10};
}

flows::FlowOptions Recipe::flow_options(Index context) const {
  if (is_paper)
    return {.context = context,
            .transforms = transforms,
            .warp = {.bins = bins, .bound = 1},
            .network = {.hidden = hidden, .blocks = blocks, .batch_norm = true, .activation = nn::elu}};
  return {.context = context,
          .embedding = hidden,
          .transforms = transforms,
          .warp = {.kind = flows::Warp::Kind::both, .bins = bins, .damped = false},
          .network = {.hidden = hidden, .blocks = blocks, .gated = false, .activation = relu},
          .embedding_network = nn::ResidualOptions{.hidden = 2 * hidden, .blocks = 3, .activation = relu},
          .whiten = true,
          .tails = {.share = 0.03, .width = 1.8}};
}

Optimiser Recipe::optimiser() const {
  if (is_paper) return Adam{.rate = cosine_decay(rate)};
  return Kron{.rate = trapezoid(rate, 0.02, 0.8)};
}

Json Recipe::set_sizes() const { return sizes_of(*this, std::span(sizes).first(set_size_count)); }

Recipe Recipe::with_set_sizes(const Json& json) const {
  return with_sizes(*this, std::span(sizes).first(set_size_count), json);
}

Json Recipe::to_json() const {
  return Json{{"recipe", is_paper ? "paper" : "orrery"}}
      .with(is_paper ? set_sizes() : Json())
      .with(sizes_of(*this, std::span(sizes).subspan(set_size_count)))
      .with({{"rate", rate}})
      .with(epochs ? Json{{"epochs", *epochs}} : Json())
      .with(minutes ? Json{{"minutes", *minutes}} : Json());
}

// Only what decides the flow's shape.
Recipe Recipe::from_json(const Json& json) {
  const std::string name = json["recipe"].text();
  if (name != "orrery" && name != "paper") throw InputError(fmt::format("there is no recipe '{}'", name));
  return with_sizes({.is_paper = name == "paper"},
                    std::span(sizes).subspan(name == "paper" ? 0 : set_size_count), json);
}

void RecipeOptions::declare(Options& options, std::size_t first, std::size_t end) {
  for (std::size_t index = first; index < end; ++index)
    options.count(
        fmt::format("--{}{}", sizes[index].name, sizes[index].member == &Recipe::hidden ? ",--width" : ""),
        sizes_[index], sizes[index].range, sizes[index].help);
}

void RecipeOptions::declare_set_sizes(Options& options) {
  options.heading("The paper's training set (the preset sets the defaults)");
  declare(options, 0, set_size_count);
  options.heading("Options");
}

void RecipeOptions::declare_training(Options& options) {
  options.heading("Training (the recipe and the preset set the defaults)");
  options.number("--minutes", minutes_, minutes_range,
                 "The whole command's time, to which the schedule is fitted (default 10)");
  options.count("--epochs", epochs_, {1, 1e6},
                "Train for this many instead, which gives the same bytes every time");
  declare(options, set_size_count, sizes.size());
  options.number("--rate", rate_, {1e-12, 1}, "The highest learning rate");
  options.heading("Options");
}

bool RecipeOptions::has_set_sizes() const {
  return std::ranges::any_of(std::span(sizes_).first(set_size_count), &std::optional<Index>::has_value);
}

Recipe RecipeOptions::over(Recipe recipe) const {
  constexpr double most_stored_bytes = 12e9;
  const Index preset_basis = recipe.basis;
  for (std::size_t index = 0; index < sizes.size(); ++index)
    recipe.*sizes[index].member = sizes_[index].value_or(recipe.*sizes[index].member);
  recipe.rate = rate_.value_or(recipe.rate);
  if (epochs_) recipe.epochs = epochs_;
  if (epochs_ || minutes_) recipe.minutes = minutes_;
  if (recipe.basis == preset_basis) recipe.basis = std::max(recipe.basis, recipe.vectors);
  if (recipe.vectors > recipe.basis)
    throw InputError(fmt::format("{} vectors cannot be kept of a --basis of {}; lower --vectors",
                                 recipe.vectors, recipe.basis));
  if (const auto bytes = static_cast<double>(16 * recipe.waveforms * recipe.vectors);
      bytes > most_stored_bytes)
    throw InputError(fmt::format("{} waveforms in {} vectors take {:.0f} GB; the limit is {:.0f}",
                                 recipe.waveforms, recipe.vectors, bytes / 1e9, most_stored_bytes / 1e9));
  return recipe;
}

}  // namespace orrery::app::gw
