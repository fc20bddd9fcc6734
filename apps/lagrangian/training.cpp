#include "lagrangian/training.hpp"

#include <fmt/core.h>

#include <orrery/core.hpp>
#include <orrery/ml.hpp>

#include "common/progress.hpp"
#include "lagrangian/measures.hpp"

namespace orrery::app::lagrangian {
namespace {

Json to_json(const std::vector<double>& losses) { return std::vector<Json>(losses.begin(), losses.end()); }

Tensor root_mean_square(const Tensor& x) {
  const Tensor size = sqrt(mean(square(x), 0));
  return where(size > 0, size, 1);
}

void draw_weights(Network& network, const Recipe& recipe, const Key& key) {
  Index layer = 0;
  for_each_tensor(network, [&](Tensor& weights) {
    if (weights.rank() != 2 || layer > recipe.depth) return;  // Biases and ridges stay as they are.
    weights = recipe.deviation(layer, weights.size(0), weights.size(1)) *
              random::normal(key.fold(layer), weights.shape(), weights.dtype());
    ++layer;
  });
}

Schedule schedule_of(const Recipe& recipe) {
  if (recipe.source == Source::study) return recipe.rate;
  return one_cycle(recipe.rate);
}

// Every site of a ring is alike, so each counts as a state of one coordinate.
States pooled_sites(const States& states) {
  States sites;
  for (const char* name : {"q", "v", "a", "f"})
    if (states.has(name)) sites.set(name, reshape(states[name], {-1, 1}));
  return sites;
}

// A new network has masses near 1 / speed². This makes the data's forces as large, in its units, as they
// would be if they caused the accelerations.
double first_force_scale(const Recipe& recipe, const States& states) {
  if (recipe.target == Target::values) return 1;
  if (!states.has("f") || !any(states["f"] != 0).item<bool>()) return 0;
  const Tensor effect = recipe.form == Form::baseline
                            ? scalar(1.0)
                            : root_mean_square(states["a"]) / square(root_mean_square(states["v"]));
  return (mean(effect) / sqrt(mean(square(states["f"])))).item();
}

// The slope of the network's L against the data's, if the one is a multiple of the other, and otherwise 0.
double measured_force_scale(const Network& network, const States& states) {
  const Tensor given = states["lagrangian"] - mean(states["lagrangian"]);
  const Tensor learnt = network.lagrangian(states);
  const Tensor slope = mean(given * learnt) / mean(square(given));
  return (stddev(learnt - slope * given) < 0.01 * stddev(learnt)).item<bool>() ? slope.item() : 0;
}

Model new_model(const Training& training, const States& all_states) {
  const Recipe& recipe = training.recipe;
  const States states = recipe.form == Form::graph ? pooled_sites(all_states) : all_states;
  const Index angles = std::min(training.angles, states["q"].size(1));
  Model model{.context = training.context, .settings = training.settings()};
  if (states.has("context")) model.context_scales = root_mean_square(states["context"]).to_vector();

  nn::MechanicsOptions options{.hidden = std::vector(recipe.depth, recipe.width),
                               .activation = nn::activation_named(recipe.activation),
                               .context = std::ssize(training.context)};
  nn::StateEncoding encoding(angles, states["q"], states["v"], states["a"]);
  if (recipe.form == Form::graph) {
    // A stiff field is learnt far sooner in the units of its own oscillations.
    encoding.speeds[0] =
        std::max(encoding.speeds[0], std::sqrt(encoding.accelerations[0] * encoding.spreads[0]));
  }
  if (recipe.source == Source::study) encoding = nn::StateEncoding(encoding.coordinates());
  if (recipe.source != Source::orrery) {
    options.dtype = float32;
    options.kinetic = 0;
  }
  model.range = Range::of(states, encoding.angles);
  const Key key = Key(training.seed).fold("weights");
  model.network = Network(recipe.form, encoding, key, options, first_force_scale(recipe, states));
  draw_weights(model.network, recipe, key);
  return model;
}

// The stages of one network's training. Each returns its losses.
class Stages {
 public:
  Stages(const Training& training, Split split, std::string label, const Workspace& workspace)
      : recipe_(training.recipe),
        seed_(training.seed),
        split_(std::move(split)),
        label_(std::move(label)),
        checkpoint_stem_(workspace / fingerprint(label_)),
        unit_(recipe_.source != Source::orrery ? 1 : sqrt(mean(square(labels_of(split_.train)))).item()) {}

  Json adam(Network& network, const Context& command) const {
    if (recipe_.epochs == 0) return {};
    std::optional<Progress> progress;
    const auto show = [&](const FitProgress& now) {
      if (!progress) progress.emplace(label_ + ", Adam", now.steps);
      progress->update(now.step, fmt::format("loss {:.3g}", now.loss));
      return true;
    };

    const auto loss = [&](const Network& trial, const Batch& batch) {
      const Tensor errors = residuals(trial, batch);
      return mean(recipe_.squares_errors() ? square(errors) : abs(errors));
    };
    const History history = fit(network, loss, split_.train, Adam{.rate = schedule_of(recipe_)},
                                {.epochs = recipe_.epochs,
                                 .batch = recipe_.batch,
                                 .seed = seed_,
                                 .device = command.device_for(work_of_adam(network)),
                                 .validation = split_.held_out,
                                 .keep_best = false,
                                 .clip_norm = recipe_.source == Source::orrery ? 1.0 : 0.0,
                                 .checkpoint = checkpoint_stem_ + "-adam.safetensors",
                                 .on_progress = show});
    return {{"training", to_json(history.train_loss)}, {"held_out", to_json(history.validation_loss)}};
  }

  std::vector<double> quasi_newton(Network& network) const {
    if (recipe_.lbfgs_iterations == 0) return {};
    Progress progress(label_ + ", L-BFGS", recipe_.lbfgs_iterations);
    const auto show = [&](Index iteration, double loss) {
      progress.update(iteration, fmt::format("loss {:.3g}", loss));
      return true;
    };
    const auto loss = [&](const Network& trial, const Batch& batch) {
      return mean(square(residuals(trial, batch)));
    };
    constexpr Index most_rows = 8'000;  // Each iteration reads them all. They are in random order.
    return lbfgs(network, loss, split_.train.slice(0, most_rows),
                 {.iterations = recipe_.lbfgs_iterations,
                  .on_progress = show,
                  .checkpoint = checkpoint_stem_ + "-lbfgs.safetensors"});
  }

  std::vector<double> least_squares(Network& network) const {
    if (recipe_.iterations == 0) return {};
    Progress progress(label_ + ", Levenberg-Marquardt", recipe_.iterations);
    const auto show = [&](const LeastSquaresProgress& now) {
      progress.update(now.iteration, fmt::format("loss {:.3g}", now.loss));
      return true;
    };
    const Index per_row = labels_of(split_.train).size() / split_.train.rows();
    return levenberg_marquardt(
        network, std::bind_front(&Stages::residuals, this), split_.train,
        {.iterations = recipe_.iterations,
         .rows_per_step = recipe_.residuals_per_step(count_parameters(network)) / per_row + 1,
         .seed = seed_,
         .checkpoint = checkpoint_stem_ + "-least-squares.safetensors",
         .on_progress = show});
  }

 private:
  // Accelerations take a Lagrangian's gradient, and a further pass through that for each coordinate.
  Work work_of_adam(const Network& network) const {
    const auto rows = static_cast<double>(recipe_.epochs * split_.train.rows());
    const bool is_plain = recipe_.form == Form::baseline || recipe_.target == Target::values;
    const Index passes = is_plain ? 1 : 2 * (1 + split_.train["q"].size(1));
    return {6 * rows * static_cast<double>(passes * count_parameters(network)),
            rows / static_cast<double>(recipe_.batch)};
  }

  const Tensor& labels_of(const States& states) const {
    return states[recipe_.target == Target::values ? "lagrangian" : "a"];
  }

  Tensor residuals(const Network& network, const Batch& batch) const {
    const Tensor found =
        recipe_.target == Target::values ? network.lagrangian(batch) : network.accelerations(batch);
    return (found - astype(labels_of(batch), found.dtype())) / unit_;
  }

  const Recipe& recipe_;
  std::uint64_t seed_;
  Split split_;
  std::string label_;
  std::string checkpoint_stem_;
  double unit_;
};

}  // namespace

Json Training::settings() const {
  const Json json = recipe.to_json().with(
      {{"angles", angles}, {"context", std::vector<Json>(context.begin(), context.end())}, {"seed", seed}});
  return system ? json.with({{"system", system->to_json()}}) : json;
}

void Training::check(const States& data) const {
  const auto require = [](bool holds, const std::string& message) {
    if (!holds) throw InputError(message);
  };
  const Index coordinates = data["q"].size(1);
  require(angles <= coordinates,
          fmt::format("--angles is {}, but there are {} coordinates", angles, coordinates));
  require(any(data["a"] != 0).item<bool>(), "every acceleration is 0, so there is nothing to learn");
  if (recipe.target == Target::values) {
    require(recipe.form != Form::baseline,
            "the baseline has no Lagrangian, so it cannot take --target values");
    require(data.has("lagrangian"), "--target values needs a column \"lagrangian\", or --lagrangian-file");
  }
  require((recipe.form != Form::black_box && recipe.form != Form::graph) || recipe.activation != "relu",
          "a Lagrangian made of relu has no curvature in the velocities; choose a smooth --activation");
  if (recipe.form == Form::graph) {
    require(coordinates >= 3 && context.empty() && (angles == 0 || angles == coordinates),
            "--form graph needs a ring of at least 3 sites, all or none of them angles, and no --context");
  } else {
    constexpr Index most_without_a_graph = 32;
    require(coordinates <= most_without_a_graph,
            fmt::format("there are {} coordinates; more than {} need --form graph", coordinates,
                        most_without_a_graph));
  }
  const Split parts = split(data);
  require(parts.train.rows() > 1 && parts.held_out.rows() > 0,
          fmt::format("{} states are too few to train on some and hold out a share of {}", data.rows(),
                      recipe.held_out_share));
  constexpr Index most_for_least_squares = 10'000;
  const Index weights = count_parameters(new_model(*this, parts.train).network);
  require(
      recipe.iterations == 0 || weights <= most_for_least_squares,
      fmt::format("the network has {} weights, and Levenberg-Marquardt takes up to {}; make it smaller, or "
                  "give --iterations 0",
                  weights, most_for_least_squares));
}

Split Training::split(const States& data) const {
  return random_split(data, recipe.held_out_share, Key(seed).fold("split"));
}

Model Training::run(const States& data, const std::string& label, const Workspace& workspace,
                    const Context& command) const {
  const auto [train, held_out] = split(data);
  Model model = new_model(*this, train);
  const Stages stages(*this, {model.scaled(train), model.scaled(held_out)}, label, workspace);
  Network& network = model.network;
  const Json adam = stages.adam(network, command);
  network = map_tensors(network, [](const Tensor& weights) { return astype(weights, float64); });
  const std::vector<double> quasi_newton = stages.quasi_newton(network);
  const std::vector<double> least_squares = stages.least_squares(network);
  if (network.force_scale == 0 && train.has("lagrangian") && recipe.form != Form::baseline)
    network.force_scale = measured_force_scale(network, model.scaled(train.slice(0, 2'000)));

  model.results = {{"parameters", count_parameters(network)},
                   {"training_rows", train.rows()},
                   {"held_out_rows", held_out.rows()},
                   {"error", relative_error(model.predict(held_out), held_out["a"])},
                   {"losses", Json{{"adam", adam},
                                   {"lbfgs", to_json(quasi_newton)},
                                   {"levenberg_marquardt", to_json(least_squares)}}}};
  return model;
}

States draw_training_states(const System& system, Index count, std::uint64_t seed) {
  return system.draw(count, Key(seed).fold("training"));
}

}  // namespace orrery::app::lagrangian
