#include "chain_family.hpp"

#include <algorithm>

#include <fmt/core.h>

#include <orrery/core/ops.hpp>

namespace orrery::physics::identification {
namespace {

std::vector<std::pair<Index, Index>> pairs_of(Index n) {
  std::vector<std::pair<Index, Index>> pairs;
  for (Index i = 0; i < n; ++i)
    for (Index j = i + 1; j < n; ++j) pairs.emplace_back(i, j);
  return pairs;
}

// The inertias, the moments, and the couplings of each pair. With `sines`, those of the last two follow.
std::vector<Term> chain_terms(const Matrix& absolute, bool sines) {
  const Index n = absolute.rows();
  const auto link = [&](Index i) -> Vector { return absolute.row(i); };
  std::vector<Term> terms;
  terms.reserve(n * (n + 2));
  for (Index i = 0; i < n; ++i)
    terms.push_back({.wave = Vector::Zero(n), .mass = symmetric_pattern(link(i), link(i))});
  for (const bool is_sine : {false, true}) {
    if (is_sine && !sines) break;
    for (Index i = 0; i < n; ++i) terms.push_back({.wave = link(i), .is_sine = is_sine});
    for (const auto& [i, j] : pairs_of(n))
      terms.push_back(
          {.wave = link(i) - link(j), .is_sine = is_sine, .mass = symmetric_pattern(link(i), link(j))});
  }
  return terms;
}

Vector joint_direction(const Matrix& absolute, Index i) {
  return i == 0 ? Vector(absolute.row(0)) : Vector(absolute.row(i) - absolute.row(i - 1));
}

// In the joints, and against the air.
std::vector<Channel> chain_channels(const Matrix& absolute) {
  std::vector<Channel> channels;
  channels.reserve(2 * absolute.rows());
  for (Index i = 0; i < absolute.rows(); ++i)
    channels.push_back({joint_direction(absolute, i), 2, 6, 6, fmt::format("joint_{}", i + 1)});
  for (Index i = 1; i < absolute.rows(); ++i)
    channels.push_back({absolute.row(i), 3, pinned, 6, fmt::format("air_{}", i + 1)});
  return channels;
}

struct Attempt {
  Convention convention;
  Balance balance;
};

// Tries both kinds of angle. An encoder that counts backwards is rarer, and is looked for one link at a time.
std::vector<Attempt> try_conventions(const Grid& grid, const Stretches& stretches, const Wiring& wiring) {
  std::vector<Attempt> attempts;
  const auto attempt = [&](const Convention& convention) {
    const Matrix absolute = convention.to_absolute();
    Balance found = balance(
        std::make_shared<SeriesFamily>(grid, chain_terms(absolute, true), chain_channels(absolute), wiring),
        grid, stretches);
    found.score += 10 * static_cast<double>(std::ranges::count(convention.signs, -1)) + wiring.penalty();
    attempts.push_back({convention, found});
    return found.score;
  };
  for (const bool relative : {false, true}) {
    if (relative && (grid.n == 1 || wiring.reacts)) break;
    Convention best{relative, std::vector(grid.n, 1)};
    double least = attempt(best);
    for (Index i = 1; i < grid.n; ++i) {
      best.signs[i] = -1;
      const double score = attempt(best);
      if (score >= least) best.signs[i] = 1;
      least = std::min(least, score);
    }
  }
  return attempts;
}

}  // namespace

Matrix Convention::to_absolute() const {
  const Index n = std::ssize(signs);
  Matrix absolute = Matrix::Zero(n, n);
  for (Index i = 0; i < n; ++i)
    for (Index j = relative ? 0 : i; j <= i; ++j) absolute(i, j) = signs[j];
  return absolute;
}

ChainFamily::ChainFamily(const Grid& grid, Convention convention, const Balance& free, Estimate& estimate)
    : n_(grid.n), convention_(std::move(convention)) {
  const Matrix absolute = convention_.to_absolute();
  std::vector<Term> terms = chain_terms(absolute, false);
  for (Index i = 0; i < n_; ++i) {
    const Vector joint = joint_direction(absolute, i);
    terms.push_back({.wave = Vector::Zero(n_), .mass = symmetric_pattern(joint, joint)});
  }
  series_ = series_of(terms, grid);

  const OutsideForces& found = free.family->outside();
  driven = found.wiring().driven;
  parameters.resize(kinds * n_);
  outside_ = std::make_unique<OutsideForces>(grid, chain_channels(absolute), found.wiring(), parameters);
  const Vector weights =
      free.estimate.values / std::abs(free.estimate.values[driven.empty() ? 0 : found.gain_index(0)]);
  Vector links = Vector::Zero(kinds * n_);
  read_links(grid, weights, links);

  const double pendulum_length = std::pow(grid.scales.period / turn, 2);
  for (Index i = 0; i < n_; ++i) {
    const auto set = [&](Kind kind, const char* name, Parameter parameter) {
      parameter.name = fmt::format("{}_{}", name, i + 1);
      parameters[index_of(kind, i)] = parameter;
    };
    const auto around = [&](Kind kind) {
      const double value = links[index_of(kind, i)];
      return Parameter{.rest = value, .scale = value, .lower = 1e-3 * value};
    };
    const double own_inertia = links[index_of(inertia, i)];
    const bool is_last = i + 1 == n_;
    set(inertia, "inertia", around(inertia));
    set(moment, "moment", around(moment));
    set(length, "length",
        {.rest = links[index_of(length, i)],
         .scale = 10 * pendulum_length,
         .penalty = is_last ? pinned : essential});
    set(offset, "offset",
        {.rest = turn / 4 * std::round(links[index_of(offset, i)] / (turn / 4)), .penalty = 5});
    set(skew, "skew", {.scale = 0.3, .penalty = is_last ? pinned : 9});
    set(rotor, "rotor", {.scale = own_inertia, .penalty = i == 0 ? pinned : 9, .lower = 0});
  }
  if (driven.empty()) parameters[index_of(inertia, 0)].penalty = pinned;

  estimate = Estimate::at_rest(parameters);
  estimate.values.head(links.size()) = links;
  std::fill_n(estimate.used.begin() + index_of(offset, 0), n_, true);
  for (Index from = found.viscous_index(0), to = links.size(); from < weights.size(); ++from, ++to) {
    if (!free.estimate.used[from]) continue;
    estimate.values[to] = weights[from];
    estimate.used[to] = true;
  }
  // M is least positive with the links in line.
  const auto straight_mass = [&] {
    const Machine built = machine(estimate);
    return matrix_of(built.mass_matrix(expand_dims(built.centres, 0)), n_);
  };
  for (int attempt = 0; attempt < 200 && !cholesky_factor(straight_mass()); ++attempt)
    estimate.values.segment(index_of(length, 0), n_) *= 0.97;
  outside_->calibrate(straight_mass(), parameters, estimate);
}

void ChainFamily::read_links(const Grid& grid, const Vector& weights, Vector& values) const {
  const auto pairs = pairs_of(n_);
  const Index to_sine = n_ + std::ssize(pairs);
  Vector hanging(n_);  // Each link's lowest angle, from the grid's centres.
  for (Index i = 0; i < n_; ++i) {
    const double cosine = weights[n_ + i];
    const double sine = weights[n_ + i + to_sine];
    values[index_of(inertia, i)] = weights[i];
    values[index_of(moment, i)] = std::hypot(cosine, sine);
    hanging[i] = std::atan2(-sine, -cosine);
  }
  Vector totals = Vector::Constant(n_, 1e-300);
  for (Index pair = 0; pair < std::ssize(pairs); ++pair) {
    const auto [i, j] = pairs[pair];
    const double angle = hanging[i] - hanging[j];
    const double coupling =
        weights[2 * n_ + pair] * std::cos(angle) + weights[2 * n_ + pair + to_sine] * std::sin(angle);
    values[index_of(length, i)] += coupling * values[index_of(moment, j)];
    totals[i] += std::pow(values[index_of(moment, j)], 2);
  }
  for (Index i = 0; i < n_; ++i) {
    const double own = hanging[i] - (convention_.relative && i > 0 ? hanging[i - 1] : 0);
    values[index_of(length, i)] /= totals[i];
    values[index_of(offset, i)] = grid.centres[i] + std::remainder(convention_.signs[i] * own, turn);
  }
}

Machine ChainFamily::machine(const Tensor& values, const std::vector<bool>& /*used*/) const {
  const Tensors links = split(slice(values, 0, 0, kinds * n_), kinds);
  Machine machine = outside_->machine(values);
  machine.centres = links[offset];
  machine.series = series_;
  Tensors weights{links[inertia], -links[moment]};
  Tensors phases{zeros({2 * n_})};
  for (Index i = 0; i + 1 < n_; ++i) {
    weights.push_back(select(links[length], 0, i) * slice(links[moment], 0, i + 1));
    phases.push_back(broadcast_to(select(links[skew], 0, i), {n_ - 1 - i}));
  }
  weights.push_back(links[rotor]);
  phases.push_back(zeros({n_}));
  machine.series.weights = concatenate(weights);
  machine.series.phases = concatenate(phases);
  return machine;
}

std::vector<Start<ChainFamily>> start_chains(const Grid& grid, const Stretches& stretches) {
  std::vector<Attempt> attempts;
  for (const Wiring& wiring : possible_wirings(grid))
    std::ranges::move(try_conventions(grid, stretches, wiring), std::back_inserter(attempts));
  std::ranges::sort(attempts, {}, [](const Attempt& attempt) { return attempt.balance.score; });

  // Small swings hardly tell the conventions apart, and their accelerations least of all.
  constexpr double doubt = 150;
  std::vector<Start<ChainFamily>> starts;
  for (const auto& [convention, free] : attempts) {
    if (starts.size() == 4 || free.score > attempts[0].balance.score + doubt) break;
    Start<ChainFamily>& start = starts.emplace_back();
    start.family = std::make_shared<ChainFamily>(grid, convention, free, start.estimate);
  }
  return starts;
}

}  // namespace orrery::physics::identification
