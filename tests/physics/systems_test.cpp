#include <numbers>

#include <ceres/jet.h>

#include <orrery/core.hpp>
#include <orrery/core/eigen.hpp>
#include <orrery/physics/euler_lagrange.hpp>
#include <orrery/physics/systems.hpp>

#include "check.hpp"

using namespace orrery;
using namespace orrery::physics;

namespace {

constexpr Tolerance rounding{.relative = 1e-11, .absolute = 1e-11};

// The closed forms against the Euler-Lagrange operator, and one state of plain numbers against the batch.
template <class System>
void check_closed_forms(const System& system, Index coordinates, double most_speed) {
  const Tensor q = random::uniform(Key(1), {20, coordinates}, -4, 4);
  const Tensor v = random::uniform(Key(2), {20, coordinates}, -most_speed, most_speed);
  BOOST_TEST(close(system.accelerations(q, v), accelerations(system, q, v), rounding));
  BOOST_TEST(close(system.energy(q, v), energy(system, q, v), rounding));

  using Jet = ceres::Jet<double, 1>;
  const auto first_row = [](const Tensor& x) { return select(x, 0, 0); };
  const Eigen::ArrayXd plain_q = to_eigen(first_row(q));
  const Eigen::ArrayXd plain_v = to_eigen(first_row(v));
  BOOST_TEST(close(from_eigen(system.accelerations(plain_q, plain_v)), first_row(system.accelerations(q, v)),
                   rounding));
  const Eigen::ArrayX<Jet> jet_q = plain_q.cast<Jet>();
  Eigen::ArrayX<Jet> jet_v = plain_v.cast<Jet>();
  jet_v[0].v[0] = 1;
  BOOST_TEST(close(first_row(first_row(momenta(system, q, v))), system(jet_q, jet_v).v[0], rounding));
}

const DoublePendulum<> unequal{.g = 3.7, .mass1 = 1.3, .mass2 = 0.4, .length1 = 0.6, .length2 = 1.7};

}  // namespace

BOOST_AUTO_TEST_SUITE(systems)

BOOST_AUTO_TEST_CASE(closed_forms_agree_with_automatic_derivatives) {
  check_closed_forms(unequal, 2, 8);
  check_closed_forms(Chain<>{{{2, 0.5}}}, 1, 8);
  check_closed_forms(Chain<>{{{2, 0.5}, {0.3, 1.1}, {1.4, 0.2}, {0.9, 0.8}, {0.5, 1.5}}}, 5, 3);
  check_closed_forms(RelativisticParticle<>{-7}, 1, 0.99);
  check_closed_forms(Wave<>{.speed = 0.7, .spacing = 0.2}, 6, 1);
}

BOOST_AUTO_TEST_CASE(a_chain_of_two_is_the_double_pendulum) {
  const Chain<> chain{{{unequal.mass1, unequal.length1}, {unequal.mass2, unequal.length2}}, unequal.g};
  const Tensor q = random::normal(Key(3), {20, 2});
  const Tensor v = random::normal(Key(4), {20, 2});
  BOOST_TEST(close(chain(q, v), unequal(q, v), rounding));
  BOOST_TEST(close(chain.accelerations(q, v), unequal.accelerations(q, v), rounding));
  CHECK_THROWS_WITH(chain(slice(q, 1, 1), v), "it has 2 coordinates, but was given 1");
}

BOOST_AUTO_TEST_CASE(known_values) {
  // Released level, both masses fall freely: the first rod turns, and the second stays level.
  const Tensor level = full({1, 2}, std::numbers::pi / 2);
  BOOST_TEST(close(unequal.accelerations(level, zeros({1, 2})), tensor({{-3.7 / 0.6, 0.0}}), rounding));
  // 2 x 0.8^5 / 1.72
  BOOST_TEST(close(RelativisticParticle<>{2}.accelerations(tensor({{0.0}}), tensor({{0.6}})), 0.65536 / 1.72,
                   rounding));
  // A long wave has the frequency speed x wavenumber.
  const Tensor mode = expand_dims(cos(2 * std::numbers::pi * arange(400) / 400), 0);
  const Wave<> wave{.speed = 3, .spacing = 2 * std::numbers::pi / 400};
  BOOST_TEST(close(wave.accelerations(mode, mode), -9 * mode, {.absolute = 2e-4}));
}

BOOST_AUTO_TEST_SUITE_END()
