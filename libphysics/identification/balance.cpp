// The equations of motion are linear in a series' weights w: Y(q, v, a) w = 0. Least squares alone would
// settle for w = 0, or for a mass matrix that ignores the noisiest motion. But if the imbalance is noise, the
// likelihood of the accelerations has the factor det M, and
//
//   |Y w|^2 - 2 sum of log det M
//
// is convex in w. Its one minimum has a positive M, whatever the machine.

#include <algorithm>
#include <utility>

#include <orrery/core/ops.hpp>

#include "selection.hpp"
#include "series_family.hpp"
#include "simulator.hpp"

namespace orrery::physics::identification {
namespace {

// Of Student's t, whose tails forgive a push by hand.
constexpr double tail_freedom = 4;
// The misfit of a first estimate is far from white, so more rows than this tell it nothing new.
constexpr double most_independent_rows = 400;

// Runs of trusted nodes, over each of which the equations are averaged. That removes most of the noise in the
// accelerations and, unlike smoothing the motion itself, leaves the equations true.
Stretches choose_averages(const Grid& grid, const Stretches& stretches) {
  const Index half = grid.steps_in(std::max(grid.scales.period / 12, grid.scales.interval));
  Stretches averages;
  for (const bool is_strict : {true, false}) {
    for (const Stretch& stretch : stretches) {
      for (Index first = stretch.first; first + 2 * half - 2 <= stretch.last(); first += half) {
        const auto from = grid.trusted.begin() + first;
        if (!is_strict || std::all_of(from, from + 2 * half - 1, std::identity()))
          averages.push_back({first, 2 * half - 2});
      }
    }
    if (count_steps(averages) > count_steps(stretches) / 4) break;
    if (is_strict) averages.clear();
  }
  Stretches spread;
  const std::size_t stride = averages.size() / 400 + 1;
  for (std::size_t i = 0; i < averages.size(); i += stride) spread.push_back(averages[i]);
  return spread;
}

class Balancer {
 public:
  Balancer(const SeriesFamily& family, const Grid& grid, const Stretches& stretches)
      : n_(grid.n), parameters_(family.parameters), estimate_(Estimate::at_rest(parameters_)) {
    // The equations are not linear in these.
    for (const Index index : {family.outside().softness_index(), family.outside().drag_index()})
      parameters_[index].penalty = pinned;
    const Stretches averages = choose_averages(grid, stretches);
    rows_ = std::ssize(averages);
    worth_ = std::min(1.0, most_independent_rows / static_cast<double>(rows_)) / 2;
    average_equations(family, grid, averages);
    probe_masses(family, grid, averages);

    for (Index i = 0; i < n_; ++i) estimate_.values[i] = std::pow(grid.scales.swings[i], -2);
    row_weights_ = Vector::Ones(rows_);
    precisions_ =
        (estimate_.values.head(n_).cwiseProduct(grid.scales.accelerations)).cwiseAbs2().cwiseInverse();
  }

  // Alternates between fitting the weights and choosing the terms.
  std::pair<Estimate, double> solve() {
    std::pair best{estimate_, HUGE_VAL};
    for (int round = 0, setbacks = 0; round < 20 && setbacks < 3; ++round) {
      const double score = settle();
      setbacks += score < best.second - 1 ? 0 : 1;
      if (score < best.second) best = {estimate_, score};
      const Estimate chosen = select_parameters(quadratic(candidates_), parameters_, estimate_);
      if (chosen.used == estimate_.used) break;
      // The quadratic does not see that M must stay positive.
      estimate_ = chosen;
      for (int attempt = 0; attempt < 100 && !std::isfinite(log_volume(estimate_.values)); ++attempt)
        for (Index t = n_; t < patterns_.rows(); ++t)
          estimate_.values[t] *= patterns_.row(t).isZero(0) ? 1 : 0.8;
      if (!std::isfinite(log_volume(estimate_.values))) break;
    }
    return best;
  }

 private:
  void average_equations(const SeriesFamily& family, const Grid& grid, const Stretches& averages) {
    Estimate all = estimate_;
    for (Index index = 0; index < all.values.size(); ++index)
      all.used[index] = parameters_[index].penalty != pinned;
    const Simulator simulator(family, all, grid);
    candidates_ = simulator.indices();
    const Vector values = simulator.used_values(all);
    equations_.assign(n_, Matrix::Zero(rows_, all.values.size()));
    const Index length = averages[0].steps + 1;
    const Index batches_per_task = length;  // Which makes a whole number of averages.
    for_each_task((rows_ + Simulator::batch - 1) / Simulator::batch, [&](Index task) {
      for (Index batch = task * batches_per_task; batch < (task + 1) * batches_per_task; ++batch) {
        const Index first = batch * Simulator::batch;
        if (first >= rows_ * length) return;
        Matrix states(std::min(Simulator::batch, rows_ * length - first), 4 * n_);
        for (Index k = 0; k < states.rows(); ++k) {
          const Index node = averages[(first + k) / length].first + (first + k) % length;
          const auto before = grid.forces.row(std::max<Index>(node - 1, 0)).tail(n_);
          states.row(k) << grid.states.row(node), (before + grid.forces.row(node).head(n_)) / 2,
              grid.accelerations.row(node);
        }
        const Matrix slopes = simulator.imbalance_slopes(values, states);
        for (Index k = 0; k < states.rows(); ++k) {
          const double place =
              static_cast<double>((first + k) % length + 1) / static_cast<double>(length + 1);
          const double hann = (1 - std::cos(turn * place)) / static_cast<double>(length + 1);
          for (Index i = 0; i < n_; ++i)
            equations_[i].row((first + k) / length)(candidates_) += hann * slopes.row(k * n_ + i);
        }
      }
    });
  }

  void probe_masses(const SeriesFamily& family, const Grid& grid, const Stretches& averages) {
    Indices nodes;
    for (Index row = 0; row < rows_; row += rows_ / 100 + 1)
      nodes.push_back(averages[row].first + averages[row].steps / 2);
    const Matrix x = grid.states(nodes, Eigen::seqN(0, n_)).rowwise() - grid.centres.transpose();
    const Series series = series_of(family.terms(), grid);
    probes_ = matrix_of(series.terms(from_eigen(x)), std::ssize(family.terms()));
    patterns_ = matrix_of(series.targets, n_ * n_ + 1).leftCols(n_ * n_);
    probe_worth_ = static_cast<double>(rows_) / static_cast<double>(probes_.rows());
  }

  std::optional<Matrix> mass_factor(const Vector& values, Index probe) const {
    Matrix mass = Matrix::Zero(n_, n_);
    for (Index t = 0; t < patterns_.rows(); ++t)
      if (values[t] != 0) mass.reshaped() += values[t] * probes_(probe, t) * patterns_.row(t).transpose();
    return cholesky_factor(mass);
  }

  // The sum of log det M over the rows, or minus infinity.
  double log_volume(const Vector& values) const {
    double total = 0;
    for (Index probe = 0; probe < probes_.rows(); ++probe) {
      const std::optional<Matrix> factor = mass_factor(values, probe);
      if (!factor) return -HUGE_VAL;
      total += 2 * factor->diagonal().array().log().sum();
    }
    return probe_worth_ * total;
  }

  // The squared imbalances [rows, n]. None counts as less than a small share of the terms that make it up,
  // which keeps large terms from cancelling.
  Matrix squares(const Vector& values) const {
    const Indices used = estimate_.used_indices();
    Matrix result(rows_, n_);
    for (Index i = 0; i < n_; ++i) {
      const Matrix parts = equations_[i](Eigen::all, used) * values(used).asDiagonal();
      result.col(i) = parts.rowwise().sum().cwiseAbs2() + ridge * parts.rowwise().squaredNorm();
    }
    return result;
  }

  double objective(const Vector& values) const {
    return row_weights_.dot(squares(values) * precisions_) - 2 * log_volume(values);
  }

  Quadratic quadratic(const Indices& indices) const {
    const Index size = std::ssize(indices);
    Matrix curvature = Matrix::Zero(size, size);
    for (Index i = 0; i < n_; ++i)
      add_gram(curvature, row_weights_.cwiseSqrt().asDiagonal() * equations_[i](Eigen::all, indices),
               precisions_[i]);
    curvature.diagonal() *= 1 + ridge;
    mirror(curvature);
    Vector gradient = curvature * estimate_.values(indices);

    // With M = F F', log det M changes by the trace of Z = F^-1 dM F'^-1, less half of Z's square.
    Matrix lines = Matrix::Zero(probes_.rows() * n_ * (n_ + 1) / 2, size);
    Matrix z(n_, n_);
    Matrix half(n_, n_);
    for (Index probe = 0; probe < probes_.rows(); ++probe) {
      const Matrix inverse = forward_solve(
          mass_factor(estimate_.values, probe).value_or(Matrix::Identity(n_, n_)), Matrix::Identity(n_, n_));
      for (Index k = 0; k < size && indices[k] < patterns_.rows(); ++k) {
        half = inverse.lazyProduct(Eigen::Map<const Matrix>(patterns_.row(indices[k]).data(), n_, n_));
        z = probes_(probe, indices[k]) * half.lazyProduct(inverse.transpose());
        gradient[k] -= probe_worth_ * z.trace();
        for (Index i = 0, line = probe * n_ * (n_ + 1) / 2; i < n_; ++i)
          for (Index j = 0; j <= i; ++j) lines(line++, k) = (i == j ? 1 : std::numbers::sqrt2) * z(i, j);
      }
    }
    add_gram(curvature, lines, probe_worth_);
    mirror(curvature);
    return {indices, worth_ * curvature, worth_ * gradient};
  }

  // Newton's steps for the weights, in turn with the noise of each equation and the weight of each row.
  // Returns the score.
  double settle() {
    const auto rows = static_cast<double>(rows_);
    const auto n = static_cast<double>(n_);
    double score = HUGE_VAL;
    for (int iteration = 0; iteration < 60; ++iteration) {
      const Quadratic local = quadratic(estimate_.used_indices());
      const Vector step = -solve_positive(local.curvature, local.gradient);
      const double before = objective(estimate_.values);
      for (int halvings = 0; halvings < 12; ++halvings) {
        Vector trial = estimate_.values;
        trial(local.indices) += std::ldexp(1.0, -halvings) * step;
        if (!(objective(trial) <= before)) continue;
        estimate_.values = trial;
        break;
      }
      const Matrix misfit = squares(estimate_.values);
      precisions_ = rows * (misfit.transpose() * row_weights_).cwiseInverse();
      const Vector distances = misfit * precisions_;
      row_weights_ = (tail_freedom + n) / (tail_freedom + distances.array());
      const double now = worth_ * ((tail_freedom + n) * (distances / tail_freedom).array().log1p().sum() -
                                   rows * precisions_.array().log().sum() - 2 * log_volume(estimate_.values));
      if (std::exchange(score, now) - now < 0.1) break;
    }
    for (const Index index : estimate_.used_indices())
      estimate_.values[index] = std::max(estimate_.values[index], parameters_[index].lower);
    return std::isfinite(score) ? score + estimate_.penalties(parameters_) : HUGE_VAL;
  }

  static constexpr double ridge = 1e-6;

  Index n_;
  Parameters parameters_;
  Estimate estimate_;
  Indices candidates_;
  Index rows_ = 0;
  double worth_ = 1;               // Of a row, in independent ones.
  std::vector<Matrix> equations_;  // Y for each coordinate: [rows, parameters].
  Vector precisions_;              // Of each coordinate's imbalance.
  Vector row_weights_;
  Matrix probes_;    // The terms at a few states.
  Matrix patterns_;  // What each adds to M.
  double probe_worth_ = 1;
};

}  // namespace

Balance balance(std::shared_ptr<SeriesFamily> family, const Grid& grid, const Stretches& stretches) {
  auto [estimate, score] = Balancer(*family, grid, stretches).solve();
  return {{std::move(family), std::move(estimate)}, score};
}

}  // namespace orrery::physics::identification
