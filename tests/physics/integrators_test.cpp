#include <ceres/jet.h>

#include <orrery/core.hpp>
#include <orrery/physics/integrators.hpp>
#include <orrery/physics/systems.hpp>

#include "check.hpp"

using namespace orrery;
using namespace orrery::physics;

namespace {

// q'' = cos(2t) - q from q = 1 at rest. The drive tests the times of the stages.
const auto driven = [](double t, double q) { return std::cos(2 * t) - q; };
const auto driven_slope = first_order([](double t, double q, double) { return driven(t, q); });
double driven_solution(double t) { return (4 * std::cos(t) - std::cos(2 * t)) / 3; }

// L = (1 + q²) v² / 2 - q² / 2, which does not separate.
struct Bead {
  template <class T>
  T forces(const T& q, const T& v) const {
    return q * v * v - q;
  }
  template <class T>
  T momenta(const T& q, const T& v) const {
    return (1.0 + q * q) * v;
  }
  template <class T>
  T divide_by_mass(const T& q, const T& /*v*/, const T& impulse) const {
    return impulse / (1.0 + q * q);
  }
  static double energy(const Phase<double>& at) {
    return ((1 + at.q * at.q) * at.v * at.v + at.q * at.q) / 2;
  }
};

// From the errors at t = 2 after `steps` steps and after twice as many.
template <class Method, class Equations>
double order_of(const Method& method, const Equations& equations, Index steps, double exact) {
  const auto error = [&](Index count) {
    return integrate(method, equations, Phase<double>{1, 0}, {2.0 / static_cast<double>(count), count}).q -
           exact;
  };
  return std::log2(error(steps) / error(2 * steps));
}

// The largest energy error in the last tenth of a long run over that in the first tenth.
template <class Method, class Equations, class Energy>
double error_growth(const Method& method, const Equations& equations, const Energy& energy) {
  const Phase<double> start{2, 0};
  const auto states = trajectory(method, equations, start, {0.2, 20'000});
  const auto worst = [&](Index first) {
    double error = 0;
    for (Index i = first; i < first + 2'000; ++i)
      error = larger(error, std::abs(energy(states[i]) - energy(start)));
    return error;
  };
  return worst(18'000) / worst(0);
}

const DoublePendulum<> pendulum{.g = 9.8, .mass1 = 1.3, .mass2 = 0.7, .length1 = 0.9, .length2 = 1.6};

Tensor pendulum_slope(const Tensor& /*t*/, const Tensor& y) {
  const Tensors halves = split(y, 2, 1);
  return concatenate({halves[1], pendulum.accelerations(halves[0], halves[1])}, 1);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(integrators)

BOOST_AUTO_TEST_CASE(each_method_has_its_order) {
  const double exact = driven_solution(2);
  BOOST_TEST(std::abs(order_of(Euler{}, driven_slope, 400, exact) - 1) < 0.1);
  BOOST_TEST(std::abs(order_of(Rk4{}, driven_slope, 100, exact) - 4) < 0.1);
  BOOST_TEST(std::abs(order_of(DormandPrince{}, driven_slope, 40, exact) - 5) < 0.1);
  BOOST_TEST(std::abs(order_of(ImplicitMidpoint{}, driven_slope, 100, exact) - 2) < 0.1);
  BOOST_TEST(std::abs(order_of(Leapfrog{}, driven, 100, exact) - 2) < 0.1);
  BOOST_TEST(std::abs(order_of(Yoshida4{}, driven, 100, exact) - 4) < 0.1);

  const auto bead_slope =
      first_order([](double, double q, double v) { return -q * (1 + v * v) / (1 + q * q); });
  const double bead_exact = integrate(Rk4{}, bead_slope, Phase<double>{1, 0}, {1e-3, 2'000}).q;
  BOOST_TEST(std::abs(order_of(LagrangianMidpoint{}, Bead{}, 100, bead_exact) - 2) < 0.1);
  BOOST_TEST(std::abs(order_of(FourthOrder<LagrangianMidpoint>{}, Bead{}, 100, bead_exact) - 4) < 0.1);
}

BOOST_AUTO_TEST_CASE(dense_output_has_fourth_order) {
  const auto error = [](double h) {
    const auto growth = [](double, double y) { return y * y; };
    return interpolate(dormand_prince_step(growth, 0.0, 1.0, 1.0, h).polynomial, 0.3) - 1 / (1 - 0.3 * h);
  };
  BOOST_TEST(std::abs(std::log2(error(0.01) / error(0.005)) - 5) < 0.1);  // Of one step, so one higher.
}

BOOST_AUTO_TEST_CASE(only_the_symplectic_methods_bound_the_energy_error) {
  const auto gravity = [](double, double q) { return -std::sin(q); };
  const auto slope = first_order([](double, double q, double) { return -std::sin(q); });
  const auto energy = [](const Phase<double>& at) { return at.v * at.v / 2 - std::cos(at.q); };
  BOOST_TEST(error_growth(Leapfrog{}, gravity, energy) < 1.01);
  BOOST_TEST(error_growth(Yoshida4{}, gravity, energy) < 1.01);
  BOOST_TEST(error_growth(ImplicitMidpoint{}, slope, energy) < 1.01);
  BOOST_TEST(error_growth(LagrangianMidpoint{}, Bead{}, Bead::energy) < 1.01);
  BOOST_TEST(error_growth(Rk4{}, slope, energy) > 5);
}

BOOST_AUTO_TEST_CASE(the_lagrangian_midpoint_keeps_area_in_coordinates_and_momenta) {
  using Jet = ceres::Jet<double, 2>;
  const Jet q(0.8, 0);
  const Jet p(1.5, 1);
  const Phase<Jet> end = LagrangianMidpoint{}(Bead{}, 0.0, Phase<Jet>{q, p / (1.0 + q * q)}, 0.3);
  const Jet end_p = Bead{}.momenta(end.q, end.v);
  BOOST_TEST(std::abs(end.q.v[0] * end_p.v[1] - end.q.v[1] * end_p.v[0] - 1) < 1e-12);
}

BOOST_AUTO_TEST_CASE(the_lagrangian_midpoint_takes_any_lagrangian_of_tensors) {
  const auto bead =
      differentiate([](const Tensor& q, const Tensor& v) { return sum((1 + q * q) * v * v - q * q, 1) / 2; });
  const Phase<Tensor> start{tensor({{1.0}, {0.2}}), tensor({{0.0}, {-1.5}})};
  const double expected = integrate(LagrangianMidpoint{}, Bead{}, Phase<double>{0.2, -1.5}, {0.05, 5}).v;
  BOOST_TEST(
      close(select(integrate(LagrangianMidpoint{}, bead, start, {0.05, 5}).v, 0, 1), expected, {1e-12}));

  const LagrangianMidpoint counted{{.tolerance = 0, .most = 10}};
  const auto step = compile([&](const Phase<Tensor>& at) { return counted(bead, 0.0, at, 0.05); });
  Phase<Tensor> state = start;
  for (int count = 0; count < 5; ++count) state = step(state);
  BOOST_TEST(close(select(state.v, 0, 1), expected, {1e-12}));
}

BOOST_AUTO_TEST_CASE(adaptive_steps_meet_their_tolerance_between_steps_too) {
  const std::vector<double> times = linspace(0, 10, 333).to_vector();
  for (const double tolerance : {1e-5, 1e-8, 1e-11}) {
    const auto states = integrate_adaptive(driven_slope, Phase<double>{1, 0}, times, {tolerance, 0});
    BOOST_REQUIRE(states.size() == times.size());
    double worst = 0;
    for (std::size_t i = 0; i < times.size(); ++i)
      worst = larger(worst, std::abs(states[i].q - driven_solution(times[i])));
    BOOST_TEST((worst < 10 * tolerance && worst > tolerance / 100), worst << " at " << tolerance);
  }
}

BOOST_AUTO_TEST_CASE(a_stop_keeps_a_brief_pulse_from_being_missed) {
  const auto pulse = [](double t, double) { return std::max(0.0, 1024 * (1 - 1024 * std::abs(t - 50))); };
  const std::vector<double> times{0, 100};
  BOOST_TEST(
      std::abs(
          integrate_adaptive(pulse, 0.0, times, {.stops = {50 - 1.0 / 1024, 50, 50 + 1.0 / 1024}}).back() -
          1) < 1e-9);
}

BOOST_AUTO_TEST_CASE(each_row_of_a_batch_is_integrated_as_if_alone) {
  // From gentle swings to fast tumbling, so that rows finish far apart.
  const Tensor starts = random::normal(Key(1), {37, 4}) * expand_dims(linspace(0.01, 5, 37), 1);
  const std::vector<double> times{0, 0, 0.01, 0.011, 0.4, 0.4, 1};
  const AdaptiveBatch batch(pendulum_slope);
  const Tensor states = batch(starts, times);
  BOOST_TEST(close(select(states, 1, 1), starts));

  using Vector = Eigen::Array2d;
  const auto slope =
      first_order([](double, const Vector& q, const Vector& v) { return pendulum.accelerations(q, v); });
  for (const Index row : {0, 18, 19, 36}) {
    const Tensor start = slice(starts, 0, row, row + 1);
    BOOST_TEST(close(batch(start, times), slice(states, 0, row, row + 1)));
    const std::vector<double> y = start.to_vector();
    const auto end = integrate(Rk4{}, slope, Phase<Vector>{{y[0], y[1]}, {y[2], y[3]}}, {5e-4, 800});
    BOOST_TEST(close(select(select(states, 0, row), 0, 5), tensor({end.q[0], end.q[1], end.v[0], end.v[1]}),
                     {.absolute = 1e-6}));
  }
}

BOOST_AUTO_TEST_CASE(gradients_through_a_rollout_agree_with_jets_and_with_differences) {
  using Jet = ceres::Jet<double, 2>;
  using Vector = Eigen::Array<Jet, 2, 1>;
  const std::vector<double> times{0, 0.5};
  const DoublePendulum<Jet> with_jets{.g = Jet(9.81, 0), .length2 = Jet(1.5)};
  const auto jet_slope =
      first_order([&](double, const Vector& q, const Vector& v) { return with_jets.accelerations(q, v); });
  const Phase<Vector> jet_start{{Jet(1.0, 1), Jet(2.0)}, {Jet(0.0), Jet(0.0)}};
  const Jet expected = integrate_adaptive(jet_slope, jet_start, times).back().q[1];

  // Of g and the first angle.
  const auto end_angle = [&](bool adaptive) {
    return [&, adaptive](const Tensor& x) {
      const Tensor one = scalar(1.0);
      const DoublePendulum<Tensor> system{select(x, 0, 0), one, one, one, scalar(1.5)};
      const auto slope = [&](const auto&, const Tensor& y) {
        const Tensors halves = split(y, 2, 1);
        return concatenate({halves[1], system.accelerations(halves[0], halves[1])}, 1);
      };
      const Tensor start = expand_dims(concatenate({slice(x, 0, 1), tensor({2.0, 0.0, 0.0})}), 0);
      const Tensor end = adaptive ? select(AdaptiveBatch(slope)(start, times), 1, 1)
                                  : integrate(Rk4{}, slope, start, {0.005, 100});
      return sum(select(end, 1, 1));
    };
  };
  for (const bool adaptive : {false, true})
    BOOST_TEST(close(grad(end_angle(adaptive))(tensor({9.81, 1.0})), tensor({expected.v[0], expected.v[1]}),
                     {1e-6}));

  const auto swing = [](const Tensor& q) {
    const auto gravity = [](double, const Tensor& angle) { return -sin(angle); };
    return integrate(Yoshida4{}, gravity, Phase<Tensor>{q, 0.5 * q}, {0.2, 3}).q;
  };
  BOOST_TEST(check_derivatives(swing, tensor({0.4, 2.0}), {.order = 2}));
}

BOOST_AUTO_TEST_CASE(failures_name_the_time_and_the_row) {
  // y = 1 / (1 / y0 - t)
  const auto explosive = [](const auto&, const auto& y) { return y * y; };
  const std::vector<double> times{0, 0.25, 1};
  CHECK_THROWS_WITH(integrate_adaptive(explosive, 2.0, times), "underflowed at t = 0.5");
  CHECK_THROWS_WITH(integrate_adaptive(explosive, double{NAN}, times), "underflowed at t = 0,");
  CHECK_THROWS_WITH(integrate_adaptive(explosive, 0.5, times, {.most_steps = 3}), "3 steps reached only t =");
  CHECK_THROWS_WITH(integrate_adaptive(explosive, 0.5, std::vector{1.0, 0.0}), "in order");
  CHECK_THROWS_WITH(ImplicitMidpoint{}(explosive, 7.0, 2.0, 1.0), "|t| = 7 did not converge");

  const AdaptiveBatch batch(explosive);
  const Tensor starts = tensor({{0.5}, {2.0}, {-1.0}});
  CHECK_THROWS_WITH(batch(starts, times), "in row 1, the step size underflowed at t = 0.5");
  BOOST_TEST(close(squeeze(batch.solve(starts, times).states, 2),
                   tensor({{0.5, 1 / 1.75, 1.0}, {2.0, 4.0, double{NAN}}, {-1.0, -0.8, -0.5}}), {1e-7}));
}

BOOST_AUTO_TEST_CASE(a_row_that_the_equations_refuse_fails_alone) {
  const AdaptiveBatch batch(
      [](const Tensor&, const Tensor& y) { return require_rows(y, select(y, 1, 0) < 5, "too large"); });
  const BatchSolution solution = batch.solve(tensor({{6.0}, {1.0}, {3.0}, {0.5}}), std::vector{0.0, 1.0});
  BOOST_TEST(close(flatten(select(solution.states, 1, 1)),
                   tensor({double{NAN}, 1.0, double{NAN}, 0.5}) * std::exp(1), {1e-7}));
  BOOST_REQUIRE(solution.failures.size() == 2);
  BOOST_TEST(solution.failures[0].cause == "in the step from t = 0, too large");
  BOOST_TEST(solution.failures[1].row == 2);
}

BOOST_AUTO_TEST_SUITE_END()
