#include <cmath>

#include <orrery/core.hpp>
#include <orrery/physics/euler_lagrange.hpp>
#include <orrery/physics/systems/chain.hpp>

#include "check.hpp"

using namespace orrery;
using namespace orrery::physics;

namespace {

// A particle of mass 2 in polar coordinates (r, angle), in the potential -1 / r.
Tensor polar(const Tensor& q, const Tensor& v) {
  const Tensor r = select(q, 1, 0);
  return square(select(v, 1, 0)) + square(r * select(v, 1, 1)) + 1 / r;
}

}  // namespace

BOOST_AUTO_TEST_CASE(inverse_dynamics_gives_back_the_forces) {
  const physics::Chain<> chain{{{2, 1.2}, {0.5, 0.7}, {1, 0.3}}};
  const Tensors draws = unstack(random::normal(Key(3), {3, 20, 3}));
  const Tensor a = physics::accelerations(chain, draws[0], draws[1], draws[2]);
  BOOST_TEST(close(physics::inverse_dynamics(chain, draws[0], draws[1], a), draws[2], {1e-10, 1e-10}));
}

BOOST_AUTO_TEST_CASE(polar_motion_has_its_textbook_terms) {
  const Tensor q = random::uniform(Key(0), {300, 2}, 0.5, 2);
  const Tensor v = random::normal(Key(1), {300, 2});
  const Tensor r = select(q, 1, 0);
  const Tensor outward = select(v, 1, 0);
  const Tensor spin = select(v, 1, 1);
  const Tensor free = stack({r * spin * spin - 0.5 / (r * r), -2 * outward * spin / r}, 1);
  const Tolerance tolerance{1e-13, 1e-13};
  BOOST_TEST(close(accelerations(polar, q, v), free, tolerance));
  const auto driven = compile(
      [](const Tensor& x, const Tensor& u) { return accelerations(polar, x, u, tensor({1.0, 3.0})); });
  BOOST_TEST(close(driven(q, v), free + stack({full_like(r, 0.5), 1.5 / (r * r)}, 1), tolerance));
  BOOST_TEST(close(momenta(polar, q, v), 2 * stack({outward, r * r * spin}, 1), tolerance));
  BOOST_TEST(close(energy(polar, q, v), polar(q, v) - 2 / r, tolerance));
  BOOST_TEST(close(diagonal(mass_matrix(polar, q, v)), 2 * stack({ones_like(r), r * r}, 1), tolerance));
}

BOOST_AUTO_TEST_CASE(a_magnetic_term_gives_the_lorentz_force) {
  const auto charged = [](const Tensor& q, const Tensor& v) {
    return 0.5 * squared_norm(v, 1) + 3 * select(q, 1, 0) * select(v, 1, 1);
  };
  BOOST_TEST(
      close(accelerations(charged, tensor({{0.3, 0.4}}), tensor({{1.0, 2.0}})), tensor({{6.0, -3.0}})));
}

BOOST_AUTO_TEST_CASE(accelerations_can_be_trained_through) {
  const auto motion = [](const Tensor& m, const Tensor& q, const Tensor& v) {
    return accelerations(
        [&](const Tensor& x, const Tensor& u) { return m * (1 + x * x) * u * u / 2 + cos(x); }, q, v);
  };
  const std::tuple at(scalar(2.0), tensor({{0.3}}), tensor({{0.7}}));
  BOOST_TEST(close(std::apply(grad(motion), at), 0.0677798639132, {.relative = 1e-11}));
  BOOST_TEST(check_derivatives(motion, at, {.order = 2}));
}

BOOST_AUTO_TEST_CASE(short_range_coupling_changes_nothing_on_a_ring_of_any_size) {
  const auto field = [](const Tensor& q, const Tensor& v) {
    return sum(v * v + 0.2 * sin(roll(v, 1, 1) * roll(q, -1, 1) + roll(v, -1, 1)) - cosh(q - roll(q, 1, 1)),
               1);
  };
  for (const Index n : {1, 3, 5, 9, 10, 13}) {
    const Tensor q = random::normal(Key(n), {2, n});
    const Tensor v = random::normal(Key(0), {2, n});
    BOOST_TEST(
        close(accelerations(field, q, v, {}, {.reach = 2}), accelerations(field, q, v), {1e-12, 1e-13}));
  }
}

BOOST_AUTO_TEST_CASE(a_singular_mass_matrix_names_its_row) {
  const auto motion = [](const Tensor& q) { return accelerations(polar, q, ones_like(q)); };
  const Tensor weights = random::normal(Key(0), {2, 8});
  const auto kinked = [&](const Tensor&, const Tensor& v) { return sum(relu(matmul(v, weights)), 1); };
  CHECK_THROWS_WITH(accelerations(kinked, ones({3, 2}), ones({3, 2})), "smooth activation");

  // Two velocities that enter only as one combination, except where q is not zero. No pivot is exactly zero.
  const auto locked = [](const Tensor& q, const Tensor& v) {
    return 0.7 * square(vecdot(v, tensor({0.1, 0.3}))) + squared_norm(q * v, 1);
  };
  const auto solve_locked = [&](const Tensor& q) { return accelerations(locked, q, ones_like(q)); };
  const Tensor q = broadcast_to(expand_dims(where(arange(5000) == 4321, 0.0, 1.0), 1), {5000, 2});
  CHECK_THROWS_WITH(solve_locked(q), "row 4321: the mass matrix d2L/dv2 is singular");
  CHECK_THROWS_WITH(compile(solve_locked)(q), "row 4321: the mass matrix d2L/dv2 is singular");

  // Odd units are not singularity, and a lost state is not the Lagrangian's fault.
  BOOST_TEST(all(isfinite(motion(tensor({{1e-12, 0.0}})))).item<bool>());
  BOOST_TEST(any(isnan(motion(tensor({{double{NAN}, 0.0}})))).item<bool>());
}
