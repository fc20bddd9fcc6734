#include <cmath>
#include <deque>

#include <fmt/core.h>

#include <orrery/core.hpp>
#include <orrery/ml/fit.hpp>
#include <orrery/ml/lbfgs.hpp>

#include "optim/require.hpp"
#include "optim/weight_vector.hpp"
#include "train/checkpoint.hpp"

namespace orrery {
namespace {

double dot(const Tensor& a, const Tensor& b) { return vecdot(a, b).item(); }

struct Point {
  Tensor x;
  double loss;
  Tensor gradient;
};

// A past step, and the change in the gradient over it.
struct Pair {
  Tensor step;
  Tensor change;
  double curvature = dot(step, change);
};

struct State {
  Point point;
  std::deque<Pair> pairs;
  std::vector<double> losses;

  ModelFile added_to(ModelFile file) const {
    file.add("weights", point.x);
    file.add("losses", tensor(losses));
    for (std::size_t i = 0; i < pairs.size(); ++i) {
      file.add(fmt::format("steps.{}", i), pairs[i].step);
      file.add(fmt::format("changes.{}", i), pairs[i].change);
    }
    return file;
  }

  template <class Evaluate>
  void restore(const ModelFile& file, const Evaluate& evaluate) {
    point = evaluate(file.read("weights", point.x));
    losses = file.tensor("losses").to_vector();
    for (std::size_t i = 0; file.has(fmt::format("steps.{}", i)); ++i)
      pairs.push_back(
          {file.read(fmt::format("steps.{}", i), point.x), file.read(fmt::format("changes.{}", i), point.x)});
  }
};

// The two-loop recursion (Nocedal and Wright 2006, algorithm 7.4).
Tensor descent_direction(const Tensor& gradient, const std::deque<Pair>& pairs) {
  if (pairs.empty()) return -gradient / std::max(1.0, norm(gradient).item());
  Tensor direction = -gradient;
  std::vector<double> shares(pairs.size());
  for (std::size_t i = pairs.size(); i-- > 0;) {
    shares[i] = dot(pairs[i].step, direction) / pairs[i].curvature;
    direction -= shares[i] * pairs[i].change;
  }
  direction *= pairs.back().curvature / dot(pairs.back().change, pairs.back().change);
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    direction += (shares[i] - dot(pairs[i].change, direction) / pairs[i].curvature) * pairs[i].step;
  }
  return direction;
}

// Doubles or bisects the step until it meets the weak Wolfe conditions (Lewis and Overton 2013). A loss that
// is not finite counts as too high. Failing that, it returns the longest step that lowered the loss enough.
template <class Evaluate>
std::optional<Point> line_search(const Evaluate& evaluate, const Point& from, const Tensor& direction) {
  const double slope = dot(from.gradient, direction);
  std::optional<Point> found;
  double too_short = 0;
  double too_long = HUGE_VAL;
  double length = 1;
  for (int trial = 0; trial < 50; ++trial) {
    const Point point = evaluate(from.x + length * direction);
    const double new_slope = dot(point.gradient, direction);
    if (std::isfinite(point.loss + new_slope) && point.loss < from.loss + 1e-4 * length * slope) {
      found = point;
      if (new_slope >= 0.9 * slope) break;
      too_short = length;
    } else {
      too_long = length;
    }
    length = std::isinf(too_long) ? 2 * length : (too_short + too_long) / 2;
  }
  return found;
}

}  // namespace

std::vector<double> lbfgs_tensors(Tensors& weights, const FlatFunction& loss, const Dataset& data,
                                  const LbfgsOptions& options) {
  require_setting(options.memory > 0, "L-BFGS's memory", options.memory, "positive");
  const WeightVector vector(weights);
  const auto compiled = compile([&](const Tensor& x, const Batch& batch) {
    const auto [value, gradients] = value_and_grad([&](const Tensors& reals) {
      Tensors all = vector.with_reals(reals);
      return loss(all, batch);
    })(vector.reals(x));
    return std::pair(value, astype(ravel(gradients), float64));
  });
  const Batch batch{data};
  const auto evaluate = [&](const Tensor& x) {
    const auto [value, gradient] = compiled(x, batch);
    return Point{x, value.item(), gradient};
  };

  State state{evaluate(vector.start())};
  auto& [point, pairs, losses] = state;
  if (!std::isfinite(point.loss + sum(point.gradient).item())) {
    throw TrainingDiverged(
        "L-BFGS: the loss or its gradient is not finite at the start; FiniteCheck names the op at fault");
  }
  std::optional<Checkpoint> checkpoint;
  if (!options.checkpoint.empty()) {
    checkpoint.emplace(options.checkpoint, options.checkpoint_seconds, point.loss,
                       Checkpoint::Settings{{"optimiser", fmt::format("L-BFGS({} iterations, memory {})",
                                                                      options.iterations, options.memory)},
                                            {"data", fingerprint(data)}});
    if (const std::optional<ModelFile> file = checkpoint->load()) state.restore(*file, evaluate);
  }
  const auto save = [&] {
    if (checkpoint) checkpoint->save(state.added_to(checkpoint->start()));
  };

  while (std::ssize(losses) < options.iterations &&
         max(abs(point.gradient)).item() > options.gradient_tolerance) {
    const std::optional<Point> next = line_search(evaluate, point, descent_direction(point.gradient, pairs));
    if (!next) break;
    const Pair pair{next->x - point.x, next->gradient - point.gradient};
    if (pair.curvature > 0) pairs.push_back(pair);
    if (std::ssize(pairs) > options.memory) pairs.pop_front();
    point = *next;
    losses.push_back(point.loss);
    if (checkpoint && checkpoint->is_due()) save();
    try {
      if (options.on_progress && !options.on_progress(std::ssize(losses), point.loss)) break;
    } catch (...) {  // As after Ctrl-C.
      save();
      throw;
    }
  }
  save();
  weights = vector.weights(point.x);
  return losses;
}

}  // namespace orrery
