#include "terms.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>

namespace orrery::physics::identification {
namespace {

// A function of the coordinates: the whole multiples of the angles in its wave, then the powers of the
// lengths.
using Function = std::vector<int>;
// With the order of each, which says how unusual it is.
using Functions = std::map<Function, double>;

constexpr double highest_order = 4.5;

void offer(Functions& functions, Function function, Index angles, double order) {
  const auto first =
      std::find_if(function.begin(), function.begin() + angles, [](int multiple) { return multiple != 0; });
  if (first != function.begin() + angles && *first < 0)
    std::transform(function.begin(), function.begin() + angles, function.begin(), std::negate());
  if (order > highest_order) return;
  double& least = functions.try_emplace(function, order).first->second;
  least = std::min(least, order);
}

// Linkages depend on single angles, on the differences of absolute ones and the sums of runs of relative
// ones, and on low powers of lengths. Every function is a product of a few such atoms.
Functions all_functions(Index n, Index angles) {
  Functions atoms;
  for (Index i = 0; i < n; ++i) {
    Function run(n);
    run[i] = 1;
    atoms[run] = 1;
    for (Index j = i + 1; j < angles; ++j) {
      Function difference(n);
      difference[i] = 1;
      difference[j] = -1;
      run[j] = 1;
      atoms[difference] = atoms[run] = 1.25;
    }
  }
  Functions functions{{Function(n), 0}};
  constexpr std::size_t enough = 1'000;
  for (int factors = 1; factors <= 4 && functions.size() < enough; ++factors) {
    for (const auto& [function, order] : Functions(functions)) {
      for (const auto& [atom, atom_order] : atoms) {
        for (const int sign : {1, -1}) {
          Function product = function;
          for (Index i = 0; i < n; ++i) product[i] += (i < angles ? sign : 1) * atom[i];
          offer(functions, product, angles, order + atom_order);
        }
      }
    }
  }
  return functions;
}

}  // namespace

Matrix symmetric_pattern(const Vector& a, const Vector& b) {
  const Matrix product = a * b.transpose();
  return a == b ? product : Matrix(product + product.transpose());
}

Series series_of(const std::vector<Term>& terms, const Grid& grid) {
  const Index n = grid.n;
  const Index count = std::ssize(terms);
  Matrix waves(n, count);
  Matrix targets = Matrix::Zero(count, n * n + 1);
  Vector phases(count);
  Vector levels(count);
  std::vector<Matrix> factors;
  for (Index t = 0; t < count; ++t) {
    const Term& term = terms[t];
    waves.col(t) = term.wave;
    phases[t] = term.is_sine ? -turn / 4 : 0;
    levels[t] = term.is_levelled && !term.is_sine && term.factors.empty() ? 1 : 0;
    targets.row(t).head(term.mass.size()) = term.mass.reshaped().transpose();
    targets(t, n * n) = term.mass.size() == 0 ? 1 : 0;
    for (std::size_t place = 0; place < term.factors.size(); ++place) {
      if (place == factors.size()) factors.emplace_back(Matrix::Zero(n + 1, count)).row(n).setOnes();
      factors[place](n, t) = 0;
      factors[place](term.factors[place], t) = 1 / grid.scales.swings[term.factors[place]];
    }
  }
  Series series{.waves = from_eigen(waves),
                .phases = from_eigen(phases),
                .levels = from_eigen(levels),
                .targets = from_eigen(targets)};
  for (const Matrix& factor : factors) series.factors.push_back(from_eigen(factor));
  return series;
}

std::vector<Term> dictionary(const Grid& grid) {
  const Index n = grid.n;
  std::vector<Term> terms(n);
  std::multimap<double, Term> by_penalty;
  for (const auto& [function, own_order] : all_functions(n, grid.angles)) {
    Term plain{.wave = Vector::Zero(n)};
    Indices involved;
    for (Index i = 0; i < n; ++i) {
      if (function[i] != 0) involved.push_back(i);
      if (i < grid.angles) plain.wave[i] = function[i];
      if (i >= grid.angles) plain.factors.insert(plain.factors.end(), function[i], i);
    }
    const auto add = [&](Term term, double order) {
      if (order > highest_order) return;
      term.penalty = 4 + 4 * order;
      by_penalty.emplace(term.penalty, term);
      if (term.wave.isZero(0)) return;
      term.is_sine = true;
      term.penalty += 1;
      by_penalty.emplace(term.penalty, term);
    };
    // A spring's energy is as plain as a weight's.
    if (!involved.empty()) add(plain, plain.wave.isZero(0) ? std::max(own_order - 1, 1.0) : own_order);
    for (Index i = n - 1; i >= 0; --i) {
      for (Index j = 0; j <= i; ++j) {
        Term term = plain;
        term.mass = symmetric_pattern(Vector::Unit(n, i), Vector::Unit(n, j));
        term.is_levelled = i == j && !involved.empty();
        const bool couples_its_own =
            i != j && std::ranges::all_of(involved, [&](Index k) { return k == i || k == j; });
        if (i == j && involved.empty()) {
          terms[i] = term;
        } else {
          add(term, std::max(own_order + (couples_its_own ? 0.1 : 0.75), 1.0));
        }
      }
    }
  }
  // Choosing among them takes time as the cube of their number.
  constexpr std::size_t most_terms = 560;
  for (const auto& [penalty, term] : by_penalty)
    if (terms.size() < most_terms) terms.push_back(term);
  return terms;
}

std::vector<Channel> all_channels(const Grid& grid) {
  std::vector<Channel> channels;
  channels.reserve(3 * grid.n);
  const auto unit = [&](Index i) { return Vector::Unit(grid.n, i); };
  for (Index i = 0; i < grid.n; ++i) channels.push_back({unit(i), 2, 6, 6, fmt::to_string(i + 1)});
  for (Index i = 1; i < grid.n; ++i) {
    if (i == grid.angles) continue;
    channels.push_back({unit(i) - unit(i - 1), 3, 7, 7, fmt::format("{}_less_{}", i + 1, i)});
    if (i > grid.angles) continue;
    Vector sum = Vector::Zero(grid.n);
    sum.head(i + 1).setOnes();
    channels.push_back({sum, 7, pinned, 7, fmt::format("1_to_{}", i + 1)});
  }
  return channels;
}

}  // namespace orrery::physics::identification
