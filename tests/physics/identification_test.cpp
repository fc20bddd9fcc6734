#include <algorithm>
#include <numbers>

#include <boost/test/unit_test.hpp>

#include <orrery/core/check.hpp>
#include <orrery/core/threads.hpp>
#include <orrery/physics/identification/identify.hpp>
#include <orrery/physics/identification/smooth_curve.hpp>

#include "physics/rigs.hpp"
#include "scratch.hpp"

using namespace orrery;
using namespace orrery::physics;
using namespace orrery::testing;

namespace {

constexpr double turn = 2 * std::numbers::pi;

Samples sampled(const Samples& times, const std::function<double(double)>& function) {
  Samples values(times.size());
  std::ranges::transform(times, values.begin(), function);
  return values;
}

// About 100 a second, unevenly.
Samples uneven_times(RandomStream& random, std::size_t count) {
  Samples times{0};
  while (times.size() < count) times.push_back(times.back() + 0.004 + 0.012 * random.uniform());
  return times;
}

// States far beyond those recorded.
Tensors wide_states(const Numbers& centres, const Numbers& reach) {
  const Tensors draws = unstack(random::uniform(Key(7), {2, 50, std::ssize(centres)}, -1, 1));
  return {tensor(centres) + tensor(reach) * draws[0], 3 * tensor(reach) * draws[1]};
}

const FittedParameter& parameter_named(const ChainFit& chain, const std::string& name) {
  const auto found = std::ranges::find(chain.parameters, name, &FittedParameter::name);
  BOOST_TEST_REQUIRE((found != chain.parameters.end()), name);
  return *found;
}

const Identification& driven_cart_pole() {
  static const Identification fit = [] {
    const auto motion = [](double t, const Numbers& q, const Numbers& v) {
      return cart_pole(q, v, shaking(t));
    };
    Recording recording = without_velocities(record(motion, {1, 0}, 10, 1e-3));
    recording.forces = {sampled(recording.times, shaking)};
    return identify({&recording, 1}, {.angles = 1, .form = MachineForm::series});
  }();
  return fit;
}

// A pendulum that passes over a magnet, whose narrow well no short series holds.
Numbers over_a_magnet(double /*t*/, const Numbers& q, const Numbers& v) {
  const double away = q[0] - 0.3;
  return {-20 * std::sin(q[0]) - 30 * away / std::pow(1 + 16 * away * away, 2) - 0.2 * v[0]};
}

const Identification& magnet() {
  static const Recording recording = without_velocities(record(over_a_magnet, {1.5}, 12, 3e-4));
  static const Identification fit = identify({&recording, 1}, {.angles = 1});
  return fit;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(recordings)

BOOST_AUTO_TEST_CASE(the_smooth_curve_finds_the_noise_and_the_derivatives_despite_gaps_and_wild_points) {
  for (const std::uint64_t seed : {1, 2, 3}) {
    RandomStream random(seed);
    const Samples times = uneven_times(random, 1'000);
    Samples positions =
        sampled(times, [&](double t) { return 5 + std::sin(4 * t) + 0.002 * random.normal(); });
    for (double& position : positions) position = random.uniform() < 0.1 ? NAN : position;
    positions[200] = 7;
    positions[700] = 3;
    const SmoothCurve curve(times, positions);
    BOOST_TEST(curve.wild_points == 2);
    BOOST_TEST(std::abs(curve.noise / 0.002 - 1) < 0.1);
    for (const double t : linspace(0.5, 9, 40).to_vector()) {
      BOOST_TEST(std::abs(curve.at(t).velocity - 4 * std::cos(4 * t)) < 0.03);
      BOOST_TEST(std::abs(curve.at(t).acceleration + 16 * std::sin(4 * t)) < 0.6);
    }
  }
}

BOOST_AUTO_TEST_CASE(true_velocities_are_used_and_lagging_ones_are_not) {
  RandomStream random(4);
  const Samples times = uneven_times(random, 600);
  const Samples positions =
      sampled(times, [&](double t) { return std::sin(4 * t) + 0.02 * random.normal(); });
  const auto with_lag = [&](double lag) {
    return SmoothCurve(times, positions,
                       sampled(times, [&](double t) { return 4 * std::cos(4 * (t - lag)); }));
  };
  const auto miss = [&](const SmoothCurve& curve) {
    return norm(tensor(sampled(times, [&](double t) { return curve.at(t).velocity - 4 * std::cos(4 * t); })))
        .item();
  };
  BOOST_TEST(miss(with_lag(0)) < 0.5 * miss(SmoothCurve(times, positions)));
  BOOST_TEST(with_lag(0.02).velocities.empty());
}

BOOST_AUTO_TEST_CASE(unwrapping_crosses_gaps_of_over_half_a_turn_and_wild_points) {
  RandomStream random(5);
  const Samples times = uneven_times(random, 500);
  Samples truth = sampled(times, [](double t) { return 25 * t + 2 * std::sin(3 * t); });
  std::fill_n(truth.begin() + 100, 20, NAN);
  truth[300] += 3;
  Samples wrapped = truth;
  for (double& angle : wrapped) angle = std::remainder(angle, turn);
  Samples found = unwrap(times, wrapped);
  found[300] = truth[300];
  BOOST_TEST(close(tensor(found), tensor(truth), {1e-12, 1e-12}));
}

BOOST_AUTO_TEST_CASE(degrees_are_told_from_radians_that_tumble) {
  const Samples times = linspace(0, 10, 10'001).to_vector();
  const auto is_refused = [&](const auto& angle) {
    return can_only_be_degrees(times, sampled(times, angle));
  };
  BOOST_TEST(is_refused([](double t) { return 180 + 20 * std::exp(-0.1 * t) * std::sin(5 * t); }));
  BOOST_TEST(is_refused([](double t) { return std::fmod(100 * t, 360); }));
  BOOST_TEST(!is_refused([](double t) { return 30 * t + std::sin(30 * t); }));
  BOOST_TEST(!is_refused([](double t) { return std::fmod(30 * t, turn); }));
  for (const double start : {2.0, 2.4, 2.8, 3.1}) {
    const Recording tumbling = record(double_pendulum, {start, 3}, 15, 0);
    for (const Samples& angles : tumbling.positions) {
      BOOST_TEST(!can_only_be_degrees(tumbling.times, angles));
      const SmoothCurve curve(tumbling.times, angles);
      BOOST_TEST(is_refused([&](double t) { return curve.at(t).position * 360 / turn; }));
    }
  }
  // A wheel that a motor turns to and fro.
  const Samples wheel = sampled(times, [](double t) { return 20 * std::sin(2 * t); });
  BOOST_TEST(!can_only_be_degrees(times, wheel,
                                  std::array{sampled(times, [](double t) { return -std::sin(2 * t); })}));
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(fits)

BOOST_AUTO_TEST_CASE(a_chain_is_found_in_any_convention_with_honest_uncertainties) {
  const Tensors wide = wide_states({0, 0}, {3, 3});
  const Tensor truth = accelerations_of(double_pendulum, wide[0], wide[1]);
  for (const auto& [relative, sign] : {std::pair{false, 1}, {true, 1}, {true, -1}}) {
    const Tensor reads = tensor({{1.0, relative ? -1.0 * sign : 0.0}, {0.0, 1.0 * sign}});
    const Tensor zeros = tensor({0.4, -2.0});
    Recording recording =
        without_velocities(record(double_pendulum, {1.2, -0.6}, 6, 2e-3, 1 + relative + sign));
    const Tensor read =
        mod(matmul(stack({tensor(recording.positions[0]), tensor(recording.positions[1])}, 1), reads) + zeros,
            turn);
    recording.positions = {select(read, 1, 0).to_vector(), select(read, 1, 1).to_vector()};

    const Identification fit = identify({&recording, 1}, {.angles = 2, .form = MachineForm::chain});
    BOOST_TEST_REQUIRE(fit.chain.has_value());
    const ChainFit chain = fit.chain.value_or(ChainFit{});
    BOOST_TEST((chain.relative == relative && chain.signs[1] == sign));
    BOOST_TEST(chain.by_ceres == ORRERY_HAS_CERES);
    const double inertia = 1.6 * 0.4 * 0.4;
    for (const auto& [name, value] : {std::pair{"inertia_2", 0.6 * 0.3 * 0.3 / inertia},
                                      {"moment_1", 9.81 * 1.6 * 0.4 / inertia},
                                      {"length_1", 0.4 / 9.81}}) {
      const FittedParameter& found = parameter_named(chain, name);
      BOOST_TEST(std::abs(found.value - value) < 4 * found.uncertainty, name);
      BOOST_TEST(found.uncertainty < 2e-3 * value, name);
    }
    const Tensor found = fit.machine.accelerations(matmul(wide[0], reads) + zeros, matmul(wide[1], reads));
    BOOST_TEST(relative_miss(found, matmul(truth, reads)) < 5e-3);
  }
}

BOOST_AUTO_TEST_CASE(a_spring_pendulum_is_learnt_beyond_its_swings_whatever_the_threads) {
  const Recording recording = without_velocities(record(spring_pendulum, {0.7, 0.8}, 10, 1e-3));
  const auto fitted = [&](int threads) {
    set_threads(threads);
    return identify({&recording, 1}, {.angles = 1, .form = MachineForm::series}).machine;
  };
  const Machine alone = fitted(1);
  BOOST_TEST(close(ravel(fitted(0)), ravel(alone)));
  const Tensors wide = wide_states({0, 0.72}, {1.5, 0.25});
  BOOST_TEST(relative_miss(alone.accelerations(wide[0], wide[1]),
                           accelerations_of(spring_pendulum, wide[0], wide[1])) < 0.01);
  BOOST_CHECK_THROW(alone.accelerations(wide[0], wide[1], wide[1]), Error);
}

BOOST_AUTO_TEST_CASE(a_force_finds_its_coordinate_and_gives_the_true_masses) {
  const Machine& machine = driven_cart_pole().machine;
  BOOST_TEST(machine.driven.to_vector() == Numbers({0, 1}));
  const double coupling = 0.125 * std::cos(2.5);
  BOOST_TEST(close(select(machine.mass_matrix(tensor({{2.5, 4.0}})), 0, 0),
                   tensor({{0.0625, coupling}, {coupling, 1.25}}), {0.01}));
}

BOOST_AUTO_TEST_CASE(the_linearisation_about_upright_is_the_textbooks) {
  const Linearisation near = driven_cart_pole().machine.linearise(tensor({{turn / 2, 0.0}}), zeros({1, 2}));
  BOOST_TEST(close(
      select(near.state, 0, 0),
      tensor(
          {{0.0, 0.0, 1.0, 0.0}, {0.0, 0.0, 0.0, 1.0}, {24.525, 0.0, 0.0, -0.6}, {2.4525, 0.0, 0.0, -0.3}}),
      {0.01, 0.01}));
  BOOST_TEST(close(select(near.input, 2, 1), tensor({{0.0, 0.0, 2.0, 1.0}}), {0.01}));
  BOOST_TEST(close(near.rates, 0, {0, 0.01}));
}

BOOST_AUTO_TEST_CASE(inverse_dynamics_undoes_the_accelerations_in_any_unit) {
  Machine machine = driven_cart_pole().machine;
  const Tensors wide = wide_states({0, 0}, {3, 1});
  const Tensor forces = random::normal(Key(2), wide[0].shape());
  const Tensor a = machine.accelerations(wide[0], wide[1], forces);
  machine.units = tensor({turn / 360, 1.0});
  const Tensors in_degrees{wide[0] / machine.units, wide[1] / machine.units, a / machine.units};
  BOOST_TEST(close(machine.accelerations(in_degrees[0], in_degrees[1], forces), in_degrees[2], {1e-9, 1e-9}));
  BOOST_TEST(
      close(machine.inverse_dynamics(in_degrees[0], in_degrees[1], in_degrees[2]), forces, {1e-9, 1e-9}));
}

BOOST_AUTO_TEST_CASE(the_network_is_chosen_where_the_series_falls_short) {
  BOOST_TEST((magnet().form == MachineForm::network));
  const Tensor q = expand_dims(linspace(-1, 1, 50), 1);
  BOOST_TEST(relative_miss(magnet().machine.accelerations(q, q), accelerations_of(over_a_magnet, q, q)) <
             0.01);
}

BOOST_AUTO_TEST_CASE(friction_only_removes_energy_whatever_the_networks_weights) {
  Machine machine = magnet().machine;
  const Tensors wide = wide_states({0}, {10});
  for (int trial = 0; trial < 10; ++trial) {
    machine.correction = map_tensors(
        machine.correction, [&](const Tensor& x) { return x + 0.1 * random::normal(Key(trial), x.shape()); });
    const auto energy = [&](const Tensors& state) { return machine.energy(state[0], state[1]); };
    const Tensor power = jvp(energy, wide, Tensors{wide[1], machine.accelerations(wide[0], wide[1])}).second;
    BOOST_TEST(all(power < 0).item<bool>());
    BOOST_TEST(close(power, -vecdot(machine.friction_forces(wide[0], wide[1]), wide[1]), {1e-6, 1e-6}));
  }
}

BOOST_FIXTURE_TEST_CASE(a_machine_is_saved_whole_and_a_damaged_one_is_refused, Scratch) {
  const Machine& machine = magnet().machine;
  machine.save(path("m.safetensors"));
  BOOST_TEST(close(ravel(Machine::load(path("m.safetensors"))), ravel(machine)));
  for (const auto& [name, stored] : machine.to_archive().tensors) {
    io::Archive damaged = machine.to_archive();
    damaged.tensors[name] = ones({3, 5});
    BOOST_CHECK_THROW(Machine::from_archive(damaged, name), InputError);
  }
}

BOOST_AUTO_TEST_SUITE_END()
