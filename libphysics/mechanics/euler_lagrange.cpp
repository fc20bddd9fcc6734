#include <numbers>

#include <fmt/core.h>

#include <orrery/core.hpp>
#include <orrery/core/curvature.hpp>
#include <orrery/physics/euler_lagrange.hpp>

namespace orrery::physics {
namespace {

void require_state(const Tensor& q, const Tensor& v) {
  if (q.rank() != 2 || q.size(1) == 0 || q.shape() != v.shape()) {
    throw Error(fmt::format("Euler-Lagrange: q is {} and v is {}; both must be [rows, coordinates]",
                            to_string(q.shape()), to_string(v.shape())));
  }
}

// Which sweep finds each velocity's row of the Hessian. Velocities too far apart to have a neighbour in
// common share one, since their rows do not overlap (Curtis, Powell and Reid 1974).
class Sweeps {
 public:
  Sweeps(Index n, Coupling coupling) : n_(n), reach_(coupling.reach) {
    const Index spacing = reach_ < 0 ? n : std::min(n, 2 * reach_ + 1);
    const Index in_whole_groups = n / spacing * spacing;
    count_ = spacing + n - in_whole_groups;
    const Tensor index = arange(n);
    sweep_ = where(index < in_whole_groups, mod(index, spacing), index - in_whole_groups + spacing);
  }

  Index count() const { return count_; }
  Tensor direction(Index sweep) const { return sweep_ == sweep; }

  // From the result [rows, n] of each sweep to the matrices [rows, n, n].
  Tensor matrices(const Tensors& results) const {
    Tensor stacked = stack(results, 1);
    if (count_ == n_) return stacked;
    const Tensor gap = abs(arange(n_) - expand_dims(arange(n_), 1));
    return where(minimum(gap, n_ - gap) <= reach_, take(stacked, sweep_, 1), 0);
  }

 private:
  Index n_;
  Index reach_;
  Index count_;
  Tensor sweep_;
};

// Rounding seldom leaves a pivot of exactly zero, so a second right-hand side measures the condition number.
// Its elements are unrelated numbers, scaled so that the units of the coordinates do not matter.
Tensor solve_unless_singular(const Tensor& mass, const Tensor& force) {
  constexpr double worst_condition = 1e14;
  const Tensor scale = sqrt(max(abs(stop_gradient(mass)), 2));
  const Tensor probe = scale * astype(cos(arange(force.size(1)) * std::numbers::sqrt2), mass.dtype());
  const Tensor both = solve(mass, stack({force, probe}, 2));
  const Tensor condition = max(abs(scale * select(stop_gradient(both), 2, 1)), 1);
  return require_rows(
      select(both, 2, 0), condition < worst_condition || !isfinite(sum(scale, 1)),
      "the mass matrix d2L/dv2 is singular, so the accelerations are not defined. L must be curved in "
      "every velocity: a network needs a smooth activation such as softplus, not relu");
}

// With p = dL/dv, the equation is (dp/dv) a = dL/dq - (dp/dq) v + forces.
struct Equation {
  Tensor mass;
  Tensor force;
};

// Moving one velocity in the gradient (dL/dq, p) gives that velocity's row of both matrices.
Equation by_sweeps(const Lagrangian& lagrangian, const Tensor& q, const Tensor& v, const Sweeps& sweeps) {
  const auto [gradient, push_forward] =
      linearize([&](const Tensor& at) { return row_grad<0, 1>(lagrangian)(q, at); }, v);
  Tensors mixed;
  Tensors mass;
  for (Index sweep = 0; sweep < sweeps.count(); ++sweep) {
    auto [in_q, in_v] = push_forward(broadcast_to(sweeps.direction(sweep), v.shape()));
    mixed.push_back(in_q);
    mass.push_back(in_v);
  }
  return {sweeps.matrices(mass), std::get<0>(gradient) - vecdot(sweeps.matrices(mixed), expand_dims(v, 1))};
}

// The directions are each velocity, and then the coordinates moving along v. That is n + 3 passes over a
// network where the sweeps take 2 n + 2, but the pairs grow as the square of n.
Equation by_curvatures(const Lagrangian& lagrangian, const Tensor& q, const Tensor& v) {
  const Index n = q.size(1);
  std::vector<Tensors> directions;
  std::vector<std::pair<Index, Index>> pairs;
  for (Index i = 0; i < n; ++i) {
    directions.push_back({{}, arange(n) == i});
    for (Index j = i; j <= n; ++j) pairs.emplace_back(i, j);
  }
  directions.push_back({v, {}});
  const RowCurvatures found =
      row_curvatures([&](const Tensors& x) { return lagrangian(x[0], x[1]); }, {q, v}, directions, pairs);
  Tensors mass(n * n);
  Tensors mixed(n);
  for (auto product = found.products.begin(); const auto& [i, j] : pairs) {
    if (j == n) {
      mixed[i] = *product++;
    } else {
      mass[i * n + j] = mass[j * n + i] = *product++;
    }
  }
  return {astype(reshape(stack(mass, 1), {q.size(0), n, n}), v.dtype()),
          found.gradient[0] - astype(stack(mixed, 1), v.dtype())};
}

}  // namespace

Tensor accelerations(const Lagrangian& lagrangian, const Tensor& q, const Tensor& v, const Tensor& forces,
                     Coupling coupling) {
  constexpr Index most_for_pairs = 8;
  require_state(q, v);
  const Index n = q.size(1);
  const Sweeps sweeps(n, coupling);
  auto [mass, force] = n <= most_for_pairs && sweeps.count() == n && is_floating(v.dtype())
                           ? by_curvatures(lagrangian, q, v)
                           : by_sweeps(lagrangian, q, v, sweeps);
  if (forces.defined()) force += broadcast_to(astype(forces, force.dtype()), force.shape());
  return solve_unless_singular(mass, force);
}

// The momenta change as the state moves along (v, a).
Tensor inverse_dynamics(const Lagrangian& lagrangian, const Tensor& q, const Tensor& v, const Tensor& a) {
  require_state(q, v);
  const auto gradient = [&](const Tensors& at) { return row_grad<0, 1>(lagrangian)(at[0], at[1]); };
  const auto [here, rate] = jvp(gradient, Tensors{q, v}, Tensors{v, broadcast_to(a, v.shape())});
  return std::get<1>(rate) - std::get<0>(here);
}

Tensor momenta(const Lagrangian& lagrangian, const Tensor& q, const Tensor& v) {
  require_state(q, v);
  return row_grad<1>(lagrangian)(q, v);
}

Tensor energy(const Lagrangian& lagrangian, const Tensor& q, const Tensor& v) {
  require_state(q, v);
  const auto [value, momentum] = row_value_and_grad<1>(lagrangian)(q, v);
  return vecdot(v, momentum) - flatten(value);
}

Tensor mass_matrix(const Lagrangian& lagrangian, const Tensor& q, const Tensor& v) {
  require_state(q, v);
  return row_hessian<1>(lagrangian)(q, v);
}

}  // namespace orrery::physics
