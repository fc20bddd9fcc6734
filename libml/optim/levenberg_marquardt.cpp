#include <cmath>

#include <orrery/core.hpp>
#include <orrery/ml/fit.hpp>
#include <orrery/ml/levenberg_marquardt.hpp>

#include "optim/require.hpp"
#include "optim/weight_vector.hpp"
#include "train/checkpoint.hpp"

namespace orrery {
namespace {

constexpr Index most_weights = 20'000;

// The mean squared residual r at a vector of weights, and the sums J'J and J'r over its Jacobian J.
class Problem {
 public:
  Problem(const WeightVector& vector, const FlatFunction& residuals)
      : vector_(vector), residuals_(residuals) {}

  double loss(const Tensor& x, const Dataset& rows) const { return loss_(x, rows).item(); }

  struct Normal {
    Tensor matrix;
    Tensor gradient;
  };

  // A block of rows at a time, so that J is never held whole. J'J is symmetric, so only strips from the
  // diagonal rightwards are summed.
  Normal normal_equations(const Tensor& x, const Dataset& rows) const {
    constexpr Index most_rows = 512;
    const Index n = x.size();
    const Index strips = n < 200 ? 1 : 6;
    Tensors sums;
    for (Index i = 0; i < strips; ++i) {
      const Index first = n * i / strips;
      sums.push_back(zeros({n * (i + 1) / strips - first, n + 1 - first}));
    }
    const Index blocks = (rows.rows() + most_rows - 1) / most_rows;
    for (Index i = 0; i < blocks; ++i) {
      accumulate_(sums, x, rows.slice(rows.rows() * i / blocks, rows.rows() * (i + 1) / blocks));
    }
    for (Tensor& strip : sums) strip = pad(strip, 1, n + 1 - strip.size(1), 0);
    const Tensor whole = concatenate(sums);
    // `cholesky` averages a matrix with its transpose, which makes this one symmetric.
    return {triu(slice(whole, 1, 0, n)) * (2 - eye(n)), contiguous(select(whole, 1, n))};
  }

  // J' times the second derivative of r along `step`.
  Tensor bend(const Tensor& x, const Tensor& step, const Dataset& rows) const { return bend_(x, step, rows); }

 private:
  Tensor residuals(const Tensors& reals, const Dataset& rows) const {
    Tensors weights = vector_.with_reals(reals);
    const Tensor values = residuals_(weights, Batch{rows});
    if (values.rank() == 0 || values.size(0) != rows.rows()) {
      throw Error(fmt::format(
          "levenberg_marquardt: the residuals of {} rows are {}; return each row's own, not their mean",
          rows.rows(), to_string(values.shape())));
    }
    return astype(flatten(values), float64);
  }

  void accumulate(Tensors& sums, const Tensor& x, const Dataset& rows) const {
    const Tensors reals = vector_.reals(x);
    // Each line is a row of J, with its residual at the end.
    const auto lines_of_row = [&](const Tensors& row) {
      const auto [values, pull_back] =
          vjp([&](const Tensors& at) { return residuals(at, with_tensors(rows, row)); }, reals);
      Tensors pieces;
      for (Index i = 0; i < values.size(); ++i) {
        for (const Tensor& gradient : pull_back(arange(values.size()) == i))
          pieces.push_back(flatten(gradient));
        pieces.push_back(slice(values, 0, i, i + 1));
      }
      return Tensors{concatenate(pieces)};
    };
    const Tensor lines = reshape(for_each_row(lines_of_row, tensors_of(rows))[0], {-1, x.size() + 1});
    for (Tensor& strip : sums) {
      const Tensor right = slice(lines, 1, -strip.size(1));
      strip += matmul(transpose(slice(right, 1, 0, strip.size(0))), right);
    }
  }

  Tensor compute_bend(const Tensor& x, const Tensor& step, const Dataset& rows) const {
    const auto at = [&](const Tensors& reals) { return residuals(reals, rows); };
    const Tensors direction = vector_.reals(step);
    const auto slope = [&](const Tensors& reals) { return jvp(at, reals, direction).second; };
    const Tensors here = vector_.reals(x);
    return ravel(vjp(at, here).second(jvp(slope, here, direction).second));
  }

  template <class Signature>
  using CompiledAs = Compiled<std::function<Signature>>;

  const WeightVector& vector_;
  const FlatFunction& residuals_;
  CompiledAs<Tensor(const Tensor&, const Dataset&)> loss_{[this](const Tensor& x, const Dataset& rows) {
    return mean(square(residuals(vector_.reals(x), rows)));
  }};
  CompiledAs<void(Tensors&, const Tensor&, const Dataset&)> accumulate_{
      std::bind_front(&Problem::accumulate, this)};
  CompiledAs<Tensor(const Tensor&, const Tensor&, const Dataset&)> bend_{
      std::bind_front(&Problem::compute_bend, this)};
};

struct State {
  Tensor x;
  // A multiple of the mean of J'J's diagonal.
  double damping = 1e-2;
  std::vector<double> losses;
};

// Raises the damping until a step lowers the loss on `judges`, and takes it. False if none does.
bool take_step(const Problem& problem, State& state, const Dataset& fitted, const Dataset& judges,
               bool geodesic) {
  const auto [matrix, gradient] = problem.normal_equations(state.x, fitted);
  const Tensor unit = mean(diagonal(matrix)) * eye(state.x.size());
  const double before = problem.loss(state.x, judges);
  if (!std::isfinite(before + sum(gradient).item())) {
    throw TrainingDiverged(
        fmt::format("levenberg_marquardt: the residuals or their derivatives are not finite at iteration {}; "
                    "check the data for NaN. FiniteCheck names the op at fault",
                    state.losses.size() + 1));
  }
  const double first_damping = state.damping;
  // A step from an unlucky sample may not help the judges however short it is. Fresh rows are then a better
  // remedy than a damping that takes many iterations to come down again.
  const bool is_sample = fitted.rows() < judges.rows();
  const double most_damping = is_sample ? 10 * first_damping : 1e12;
  for (double growth = 2; state.damping < most_damping; state.damping *= growth, growth *= 1.5) {
    const Tensor factor = cholesky(matrix + state.damping * unit);
    const Tensor upper = contiguous(transpose(factor));
    const auto solved = [&](const Tensor& side) {
      return -solve_triangular(upper, solve_triangular(factor, side, Triangle::lower), Triangle::upper);
    };
    Tensor step = solved(gradient);
    if (geodesic) step += 0.5 * solved(problem.bend(state.x, step, fitted));
    double after = HUGE_VAL;
    try {
      after = problem.loss(state.x + step, judges);
    } catch (const RowError&) {
      // A step so long that the model breaks down is just a bad step.
      continue;
    }
    if (after < before) {
      state.x += step;
      state.damping = std::max(state.damping / 2, 1e-18);
      state.losses.push_back(after);
      return true;
    }
  }
  state.damping = is_sample ? std::min(3 * first_damping, 1e12) : first_damping;
  state.losses.push_back(before);
  return false;
}

}  // namespace

std::vector<double> levenberg_marquardt_tensors(Tensors& weights, const FlatFunction& residuals,
                                                const Dataset& data, const LeastSquaresOptions& options) {
  const WeightVector vector(weights);
  State state{vector.start()};
  const Index n = state.x.size();
  require_setting(n > 0 && n <= most_weights, "the number of weights", n,
                  "1 to 20000 for levenberg_marquardt; use fit or lbfgs");
  require_setting(data.rows() > 0, "the number of training rows", data.rows(), "positive");
  require_setting(options.rows_per_step >= 0, "rows_per_step", options.rows_per_step,
                  "positive, or 0 to choose");
  const Index rows = options.rows_per_step > 0 ? options.rows_per_step : std::max<Index>(512, 3 * n / 2);
  const bool uses_all = data.rows() <= 2 * rows;
  const Problem problem(vector, residuals);

  std::optional<Checkpoint> checkpoint;
  if (!options.checkpoint.empty()) {
    checkpoint.emplace(
        options.checkpoint, options.checkpoint_seconds, problem.loss(state.x, data.slice(0, rows)),
        Checkpoint::Settings{
            {"optimiser", fmt::format("Levenberg-Marquardt({} iterations of {} rows, geodesic {})",
                                      options.iterations, rows, options.geodesic)},
            {"seed", std::to_string(options.seed)},
            {"data", fingerprint(data)}});
    if (const std::optional<ModelFile> file = checkpoint->load()) {
      state = {file->read("weights", state.x), file->read("damping", scalar(0.0)).item(),
               file->tensor("losses").to_vector()};
    }
  }
  const auto save = [&] {
    ModelFile file = checkpoint->start();
    file.add("weights", state.x);
    file.add("damping", scalar(state.damping));
    file.add("losses", tensor(state.losses));
    checkpoint->save(file);
  };

  while (std::ssize(state.losses) < options.iterations) {
    const Key key = Key(options.seed).fold(state.losses.size());
    const Dataset judges = uses_all ? data : data.take(random::integers(key, {2 * rows}, 0, data.rows()));
    const bool moved =
        take_step(problem, state, uses_all ? data : judges.slice(0, rows), judges, options.geodesic);
    if (uses_all && !moved) {
      state.losses.pop_back();
      break;
    }
    if (checkpoint && checkpoint->is_due()) save();
    try {
      if (options.on_progress &&
          !options.on_progress({std::ssize(state.losses), state.losses.back(), state.damping}))
        break;
    } catch (...) {  // As after Ctrl-C.
      if (checkpoint) save();
      throw;
    }
  }
  if (checkpoint) save();
  weights = vector.weights(state.x);
  return state.losses;
}

}  // namespace orrery
