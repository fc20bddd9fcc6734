#include <fmt/core.h>

#include <orrery/core.hpp>
#include <orrery/physics/euler_lagrange.hpp>
#include <orrery/physics/machine.hpp>

namespace orrery::physics {
namespace {

void require_rows_of(const Machine& machine, std::initializer_list<const Tensor*> arguments) {
  for (const Tensor* x : arguments) {
    if (!x->defined() || (x->rank() == 2 && x->size(1) == machine.coordinates())) continue;
    throw Error(fmt::format("Machine: it has {0} coordinates, so it takes tensors [rows, {0}], not {1}",
                            machine.coordinates(), to_string(x->shape())));
  }
}

Tensor displacement(const Machine& machine, const Tensor& q) { return q * machine.units - machine.centres; }

struct Energies {
  Tensor mass;
  Tensor potential;
};

Energies energies_at(const Machine& machine, const Tensor& q) {
  require_rows_of(machine, {&q});
  const Index n = machine.coordinates();
  const auto separated = [&](const Tensor& both) {
    return Energies{reshape(slice(both, 1, 0, n * n), {-1, n, n}), select(both, 1, n * n)};
  };
  const Series& series = machine.series;
  const Tensor x = displacement(machine, q);
  Energies sum = separated(matmul(series.terms(x) * series.weights, series.targets));
  if (machine.correction) {
    const Energies extra = separated(machine.correction->shape(Correction::encode(x, machine.angles)));
    const Tensor stretch = eye(n) + extra.mass;
    sum = {matmul(matrix_transpose(stretch), matmul(sum.mass, stretch)), sum.potential + extra.potential};
  }
  return {sum.mass * (expand_dims(machine.units, 1) * machine.units), sum.potential};
}

Tensor kinetic_energy(const Tensor& mass, const Tensor& v) {
  return 0.5 * vecdot(v, vecdot(mass, expand_dims(v, 1)));
}

}  // namespace

Tensor Series::terms(const Tensor& x) const {
  Tensor product = cos(matmul(x, waves) + phases);
  for (const Tensor& factor : factors) product *= matmul(x, slice(factor, 0, 0, -1)) + select(factor, 0, -1);
  return product - levels;
}

Tensor Friction::resistance(const Tensor& u) const {
  return (viscous + quadratic * abs(u)) * u + dry * tanh(u / softness);
}

Tensor Correction::Network::operator()(const Tensor& inputs) const {
  return matmul(tanh(matmul((inputs - centres) / scales, hidden) + bias), output);
}

Tensor Correction::encode(const Tensor& x, Index angles) {
  if (angles == 0) return x;
  const Tensor turning = slice(x, 1, 0, angles);
  Tensors columns{sin(turning), cos(turning)};
  if (angles < x.size(1)) columns.push_back(slice(x, 1, angles));
  return concatenate(columns, 1);
}

Tensor Machine::mass_matrix(const Tensor& q) const { return energies_at(*this, q).mass; }

Tensor Machine::potential(const Tensor& q) const { return energies_at(*this, q).potential; }

Tensor Machine::energy(const Tensor& q, const Tensor& v) const {
  require_rows_of(*this, {&v});
  const Energies here = energies_at(*this, q);
  return kinetic_energy(here.mass, v) + here.potential;
}

Tensor Machine::friction_forces(const Tensor& q, const Tensor& v) const {
  require_rows_of(*this, {&q, &v});
  Tensor resistance = friction.resistance(matmul(v * units, friction.channels));
  if (correction) {
    const Tensor place = Correction::encode(displacement(*this, q), angles);
    resistance *= exp(correction->friction(concatenate({place, v * units}, 1)));
  }
  return matmul(resistance, transpose(friction.channels)) * units +
         friction.drag * vecdot(mass_matrix(q), expand_dims(v, 1));
}

Tensor Machine::generalised_forces(const Tensor& forces) const {
  require_rows_of(*this, {&forces});
  if (!knows_forces)
    throw Error("Machine: it was fitted without forces, so it cannot tell their effect; record them too");
  return matmul(forces, drive) * units;
}

Tensor Machine::imbalance(const Tensor& q, const Tensor& v, const Tensor& a, const Tensor& forces) const {
  require_rows_of(*this, {&q, &v, &a});
  const auto lagrangian = [this](const Tensor& at, const Tensor& moving) {
    const Energies here = energies_at(*this, at);
    return kinetic_energy(here.mass, moving) - here.potential;
  };
  const Tensor needed = physics::inverse_dynamics(lagrangian, q, v, a) + friction_forces(q, v);
  return forces.defined() ? needed - generalised_forces(forces) : needed;
}

Tensor Machine::accelerations(const Tensor& q, const Tensor& v, const Tensor& forces) const {
  const Tensor spare = expand_dims(-imbalance(q, v, zeros_like(v), forces), 2);
  const Tensor factor = cholesky(mass_matrix(q));
  return squeeze(solve_triangular(matrix_transpose(factor), solve_triangular(factor, spare, Triangle::lower),
                                  Triangle::upper),
                 2);
}

Tensor Machine::inverse_dynamics(const Tensor& q, const Tensor& v, const Tensor& a) const {
  return matmul(imbalance(q, v, a) / units, inv(drive));
}

Linearisation Machine::linearise(const Tensor& q, const Tensor& v, const Tensor& forces) const {
  const auto rates = [&](const Tensor& state) {
    const Tensors halves = split(state, 2, 1);
    return concatenate({halves[1], accelerations(halves[0], halves[1], forces)}, 1);
  };
  require_rows_of(*this, {&q, &v});
  const Tensor state = concatenate({q, v}, 1);
  const Index n = coordinates();
  Linearisation near;
  Tensors columns;
  for (Index column = 0; column < 2 * n; ++column) {
    const Tensor direction = broadcast_to(select(eye(2 * n), 0, column), state.shape());
    std::tie(near.rates, columns.emplace_back()) = jvp(rates, state, direction);
  }
  near.state = stack(columns, 2);
  near.input = pad(solve(mass_matrix(q), transpose(drive * units)), 1, n, 0);
  return near;
}

}  // namespace orrery::physics
