#include "selection.hpp"

#include <algorithm>

namespace orrery::physics::identification {
namespace {

// Stepwise regression by the sweep operator (Goodnight 1979). After the chosen parameters are swept, the last
// column holds their distances from rest, and what each of the others could gain; its corner is chi-square.
class Stepwise {
 public:
  Stepwise(const Quadratic& quadratic, const Parameters& parameters, const Estimate& estimate)
      : size_(std::ssize(quadratic.indices)),
        units_(quadratic.curvature.diagonal().cwiseMax(1e-300).cwiseSqrt().cwiseInverse()),
        table_(size_ + 1, size_ + 1),
        chosen_(size_),
        refusals_(size_) {
    const Vector slope = -units_.cwiseProduct(quadratic.gradient);
    table_ << units_.asDiagonal() * quadratic.curvature * units_.asDiagonal(), slope, slope.transpose(), 0;
    table_.diagonal().head(size_).array() += 1e-12;
    for (const Index index : quadratic.indices) parameters_.push_back(&parameters[index]);
    for (Index k = 0; k < size_; ++k)
      if (estimate.used[quadratic.indices[k]]) toggle(k);
    // Added only now, so that a close fit's small gains are not lost in rounding.
    for (Index k = 0; k < size_; ++k)
      table_(size_, k) = table_(k, size_) +=
          (estimate.values[quadratic.indices[k]] - parameters_[k]->rest) / units_[k];
  }

  double objective() const {
    double total = table_(size_, size_);
    for (Index k = 0; k < size_; ++k) total += chosen_[k] ? parameters_[k]->penalty : 0;
    return total;
  }

  // Chooses the parameters up to this penalty, and no others.
  void choose_up_to(double penalty) {
    for (Index k = 0; k < size_; ++k)
      if (chosen_[k] != (parameters_[k]->penalty <= penalty) && (chosen_[k] || table_(k, k) > least_pivot))
        toggle(k);
  }

  // Adds, drops and swaps for as long as that helps.
  void improve() {
    for (Index move = 0; move < 2 * size_ + 50; ++move) {
      enforce_bounds();
      const auto [out, in] = best_move();
      if (out < 0 && in < 0) return;
      if (out >= 0) toggle(out);
      if (in >= 0) toggle(in);
    }
    enforce_bounds();
  }

  void write(const Indices& indices, Estimate& estimate) const {
    for (Index k = 0; k < size_; ++k) {
      estimate.used[indices[k]] = chosen_[k];
      estimate.values[indices[k]] =
          chosen_[k] ? std::max(value_at(k, table_(k, size_)), parameters_[k]->lower) : parameters_[k]->rest;
    }
  }

 private:
  static constexpr double least_pivot = 1e-11;

  double value_at(Index k, double distance) const { return parameters_[k]->rest + distance * units_[k]; }
  bool is_optional(Index k) const { return parameters_[k]->penalty != essential; }

  void toggle(Index k) {
    const double pivot = table_(k, k);
    const Vector column = table_.row(k);
    table_.noalias() -= column * (column / pivot).transpose();
    table_.col(k) = (chosen_[k] ? -column : column) / pivot;
    table_.row(k) = table_.col(k).transpose().eval();
    table_(k, k) = -1 / pivot;
    chosen_[k] = !chosen_[k];
  }

  // The one that is most surely past its bound goes first.
  void enforce_bounds() {
    while (true) {
      Index worst = -1;
      double most = 0;
      for (Index k = 0; k < size_; ++k) {
        if (!chosen_[k] || !is_optional(k)) continue;
        const double excess =
            (parameters_[k]->lower - value_at(k, table_(k, size_))) / units_[k] / std::sqrt(-table_(k, k));
        if (excess > most) std::tie(worst, most) = std::pair(k, excess);
      }
      if (worst < 0) return;
      toggle(worst);
      ++refusals_[worst];
    }
  }

  // What to drop and what to add; -1 for nothing.
  std::pair<Index, Index> best_move() const {
    std::pair<Index, Index> best{-1, -1};
    double most = 1e-3;
    for (Index out = -1; out < size_; ++out) {
      if (out >= 0 && !(chosen_[out] && is_optional(out))) continue;
      const double shift = out < 0 ? 0 : table_(out, size_) / table_(out, out);
      const double saved = out < 0 ? 0 : parameters_[out]->penalty + shift * table_(out, size_);
      if (saved > most) std::tie(best, most) = std::pair(std::pair<Index, Index>(out, -1), saved);
      for (Index in = 0; in < size_; ++in) {
        if (chosen_[in] || refusals_[in] > 2) continue;
        const double overlap = out < 0 ? 0 : table_(out, in);
        const double pivot = table_(in, in) - (out < 0 ? 0 : overlap * overlap / table_(out, out));
        const double slope = table_(size_, in) - overlap * shift;
        if (pivot < least_pivot || value_at(in, slope / pivot) <= parameters_[in]->lower) continue;
        const double gain = saved + slope * slope / pivot - parameters_[in]->penalty;
        if (gain > most) std::tie(best, most) = std::pair(std::pair(out, in), gain);
      }
    }
    return best;
  }

  Index size_;
  Vector units_;  // They give the curvature a unit diagonal.
  Matrix table_;
  std::vector<const Parameter*> parameters_;
  std::vector<bool> chosen_;
  std::vector<int> refusals_;  // By a bound. They are counted so that the moves cannot cycle.
};

}  // namespace

// Terms that help only together are found by starting with many, and the plainest set by starting with few.
Estimate select_parameters(const Quadratic& quadratic, const Parameters& parameters,
                           const Estimate& estimate) {
  const Stepwise here(quadratic, parameters, estimate);
  Stepwise best = here;
  best.improve();
  for (const double penalty : {essential, 10.5, 14.5}) {
    Stepwise other = here;
    other.choose_up_to(penalty);
    other.improve();
    if (other.objective() < best.objective() - 1e-3) best = other;
  }
  Estimate chosen = estimate;
  best.write(quadratic.indices, chosen);
  return chosen;
}

}  // namespace orrery::physics::identification
