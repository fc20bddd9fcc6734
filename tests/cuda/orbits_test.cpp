// The circumbinary ensemble on the GPU against the CPU. Chaotic orbits can only agree in their statistics.

#include <cmath>
#include <numeric>

#include <orrery/physics/survival.hpp>

#include "cuda/support.hpp"

using namespace orrery;
using namespace orrery::physics;
using namespace orrery::testing;

namespace {

Integration on_the_gpu(Integration integration) {
  integration.device = Device::cuda;
  return integration;
}

double total(const std::vector<int>& counts) { return std::accumulate(counts.begin(), counts.end(), 0.0); }

}  // namespace

BOOST_FIXTURE_TEST_SUITE(orbits, Gpu)

// Each of the eight kernels, for more than its first stretch.
BOOST_AUTO_TEST_CASE(regular_orbits_end_where_they_do_on_the_cpu) {
  const std::vector phases{Phases{}.draw(0, 0), Phases{}.draw(0, 1)};
  for (const Precision precision : {Precision::float32, Precision::float64}) {
    for (const double inclination : {0.0, 25.0}) {
      const Circumbinary distant{.e = 0.3, .mu = 0.2, .a = 5, .e_planet = 0.1, .inclination = inclination};
      const Circumbinary close{.e = 0.01, .mu = 1e-5, .a = 1.5, .inclination = inclination};
      for (const Circumbinary& system : {distant, close}) {
        const Integration integration{.periods = 130, .precision = precision};
        const auto expected = follow_orbits(system, phases, integration);
        const auto found = follow_orbits(system, phases, on_the_gpu(integration));
        for (std::size_t i = 0; i < phases.size(); ++i) {
          BOOST_TEST_REQUIRE((found[i].has_value() && expected[i].has_value()));
          const auto state = [](const Planet& planet) {
            const auto& [r, v] = planet;
            return tensor({r[0], r[1], r[2], v[0], v[1], v[2]});
          };
          // Adaptive steps are chosen with the CPU's rough roots, so they differ a little.
          const double allowed = precision == Precision::float32 ? 1e-2 : system.a == 5 ? 1e-9 : 1e-4;
          BOOST_TEST_INFO("a = " << system.a << ", inclination " << inclination);
          BOOST_TEST(orrery::close(state(found[i].value_or(Planet{})), state(expected[i].value_or(Planet{})),
                                   {.absolute = allowed}));
        }
      }
    }
  }
}

// A light companion's encounters pass from fixed steps to adaptive ones, and on to float64.
BOOST_AUTO_TEST_CASE(survival_agrees_and_does_not_depend_on_how_the_list_is_cut) {
  std::vector<Circumbinary> systems(24);
  for (int i = 0; i < 24; ++i)
    systems[i] = {.e = 0.1 * (i % 4), .mu = i % 3 == 0 ? 0.3 : 0.01, .a = 1.2 + 0.07 * i};
  const Integration integration{.periods = 200};
  const Phases phases{.count = 50};
  const std::vector<int> expected = count_survivors(systems, phases, integration);
  const std::vector<int> counts = count_survivors(systems, phases, on_the_gpu(integration));
  BOOST_TEST_REQUIRE((total(expected) > 200 && total(expected) < 1000));
  // Three deviations, were every orbit's fate a coin's.
  BOOST_TEST(std::abs(total(counts) - total(expected)) < 3 * std::sqrt(24 * 50 / 2.0));
  for (std::size_t i = 0; i < systems.size(); ++i) BOOST_TEST(std::abs(counts[i] - expected[i]) <= 15);

  const auto tail = std::span(systems).subspan(10);
  const Phases later{.count = 50, .first_item = 10};
  BOOST_TEST(count_survivors(tail, later, on_the_gpu(integration)) ==
             std::vector(counts.begin() + 10, counts.end()));
  const std::vector<bool> stable = all_survive(tail, later, on_the_gpu(integration));
  for (std::size_t i = 0; i < stable.size(); ++i) BOOST_TEST(stable[i] == (counts[10 + i] == 50));
}

BOOST_AUTO_TEST_SUITE_END()
