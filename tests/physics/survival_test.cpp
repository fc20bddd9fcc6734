#include <cmath>
#include <numbers>
#include <random>
#include <vector>

#include <boost/test/unit_test.hpp>

#include <orrery/core/io/table.hpp>
#include <orrery/core/threads.hpp>
#include <orrery/physics/stability_criteria.hpp>
#include <orrery/physics/survival.hpp>

#include "reference_data.hpp"

using namespace orrery;
using namespace orrery::physics;

namespace {

// Around and inside the boundary, where orbits are chaotic and any change of arithmetic shows.
std::vector<Circumbinary> borderline_systems(int count) {
  std::mt19937_64 random(1);
  std::uniform_real_distribution<double> unit;
  std::vector<Circumbinary> systems;
  for (int index = 0; index < count; ++index) {
    const double e = 0.99 * unit(random);
    const double mu = 0.01 + 0.49 * unit(random);
    systems.push_back({e, mu, holman_wiegert(e, mu) * (0.4 + 0.65 * unit(random))});
    if (index % 3 == 0) continue;
    Circumbinary& system = systems.back();
    system.e_planet = 0.8 * unit(random);
    system.inclination = std::clamp(220 * unit(random) - 20, 0.0, 180.0);
    system.a = georgakarakos_refitted(system) * (0.6 + 0.4 * unit(random));
  }
  return systems;
}

std::vector<Circumbinary> systems_of(const io::Table& table) {
  const auto e = table.numbers("e");
  const auto mu = table.numbers("mu");
  const auto a = table.numbers("a");
  std::vector<Circumbinary> systems(table.rows());
  for (Index row = 0; row < table.rows(); ++row) systems[row] = {e[row], mu[row], a[row]};
  if (!table.has("e_planet")) return systems;
  const auto e_planet = table.numbers("e_planet");
  const auto inclination = table.numbers("inclination");
  for (Index row = 0; row < table.rows(); ++row)
    systems[row] = {e[row], mu[row], a[row], e_planet[row], inclination[row]};
  return systems;
}

int survivors(const Circumbinary& system, int phases = 10) {
  return count_survivors({&system, 1}, {.count = phases}, {.periods = 1000})[0];
}

}  // namespace

BOOST_AUTO_TEST_CASE(results_depend_on_the_seed_and_not_on_threads_or_cuts) {
  const auto systems = borderline_systems(300);
  for (const Encounters encounters : {Encounters::resolve, Encounters::ignore}) {
    const Integration integration{.periods = 400, .encounters = encounters};
    set_threads(1);
    const auto whole = count_survivors(systems, {.count = 13}, integration);
    set_threads(0);
    BOOST_TEST(count_survivors(systems, {.count = 13}, integration) == whole);
    BOOST_TEST(count_survivors(systems, {.count = 13, .seed = 1}, integration) != whole);

    std::vector<int> in_pieces;
    for (std::size_t first = 0, size = 1; first < systems.size(); first += size, size += 3) {
      const auto piece = std::span(systems).subspan(first, std::min(size, systems.size() - first));
      for (const int count : count_survivors(piece, {.count = 13, .first_item = first}, integration))
        in_pieces.push_back(count);
    }
    BOOST_TEST(in_pieces == whole);
  }
}

BOOST_AUTO_TEST_CASE(stopping_at_the_first_loss_gives_the_same_labels) {
  const auto systems = borderline_systems(300);
  for (const int phases : {1, 10, 23}) {
    const auto counts = count_survivors(systems, {.count = phases}, {.periods = 1000});
    const auto labels = all_survive(systems, {.count = phases}, {.periods = 1000});
    for (std::size_t index = 0; index < systems.size(); ++index)
      BOOST_TEST(labels[index] == (counts[index] == phases));
  }
}

BOOST_AUTO_TEST_CASE(each_system_may_have_its_own_horizon) {
  const auto systems = borderline_systems(60);
  std::vector<std::int64_t> horizons(systems.size());
  for (std::size_t index = 0; index < systems.size(); ++index) horizons[index] = index % 2 == 0 ? 30 : 500;
  const auto mixed = count_survivors(systems, {}, {.periods_of_each = horizons});
  const auto brief = count_survivors(systems, {}, {.periods = 30});
  const auto lengthy = count_survivors(systems, {}, {.periods = 500});
  BOOST_TEST(brief != lengthy);
  for (std::size_t index = 0; index < systems.size(); ++index)
    BOOST_TEST(mixed[index] == (index % 2 == 0 ? brief : lengthy)[index]);
  BOOST_CHECK_THROW(count_survivors(std::span(systems).first(2), {}, {.periods_of_each = horizons}),
                    InputError);
}

// Made by tests/peers/rebound_survival_table.py. Single orbits are chaotic, so the counts agree only as
// samples.
BOOST_AUTO_TEST_CASE(surviving_shares_agree_with_rebound) {
  const io::Table table = io::read_table("tests/physics/rebound_survival.csv", {"e", "mu", "a"});
  const auto systems = systems_of(table);
  double chi_squared = 0;
  for (Index row = 0; row < table.rows(); ++row) {
    constexpr int our_phases = 1000;
    const Integration integration{.periods = std::lround(table.numbers("periods")[row])};
    const double ours =
        count_survivors({&systems[row], 1}, {.count = our_phases}, integration)[0] * 1.0 / our_phases;
    const double phases = table.numbers("phases")[row];
    const double theirs = table.numbers("survivors")[row] / phases;
    const double sigma = std::sqrt((ours * (1 - ours) + 1e-3) * (1 / phases + 1.0 / our_phases));
    BOOST_TEST(std::abs(ours - theirs) < 3 * sigma, table.where(row)
                                                        << ": " << ours << " against " << theirs);
    chi_squared += std::pow((ours - theirs) / sigma, 2);
  }
  BOOST_TEST(chi_squared < 2.0 * static_cast<double>(table.rows()));
}

BOOST_AUTO_TEST_CASE(extreme_systems_get_the_plain_answer) {
  for (const double a : {8.0, 999.0, 1e6, 1e30, 1e300})
    BOOST_TEST(survivors({0.5, 0.5, a}) == 10, "a = " << a);
  for (const double a : {1e-20, 1e-4, 0.5}) BOOST_TEST(survivors({0, 0.5, a}) == 0, "a = " << a);
  BOOST_TEST(survivors({std::nextafter(1.0, 0.0), 0.3, 7}) == 10);
  BOOST_TEST(survivors({0.5, 0, 1}) == 10);
  BOOST_TEST(survivors({0.5, 1e-9, 1}) == 10);
}

BOOST_AUTO_TEST_CASE(either_star_may_be_named_by_mu) {
  const int count = survivors({0.5, 0.25, 3.1}, 200);
  BOOST_TEST((count > 0 && count < 200));
  BOOST_TEST(survivors({0.5, 0.75, 3.1}, 200) == count);
}

BOOST_AUTO_TEST_CASE(impossible_systems_and_settings_are_refused) {
  for (const Circumbinary system : std::vector<Circumbinary>{{1, 0.3, 3},
                                                             {-0.1, 0.3, 3},
                                                             {NAN, 0.3, 3},
                                                             {0.1, -0.1, 3},
                                                             {0.1, 1.1, 3},
                                                             {0.1, NAN, 3},
                                                             {0.1, 0.3, 0},
                                                             {0.1, 0.3, NAN},
                                                             {0.1, 0.3, INFINITY},
                                                             {0.1, 0, 1e-6},
                                                             {0.1, 0.3, 3, 1},
                                                             {0.1, 0.3, 3, NAN},
                                                             {0.1, 0.3, 3, 0, -1},
                                                             {0.1, 0.3, 3, 0, 181}})
    BOOST_CHECK_THROW(survivors(system), InputError);
  BOOST_CHECK_THROW(survivors({0.1, 0.3, 3}, 0), InputError);
  BOOST_CHECK_THROW(count_survivors({}, {}, {.periods = 0}), InputError);
  BOOST_TEST(count_survivors({}).empty());
}

BOOST_AUTO_TEST_SUITE(published)

// Two runs with different angles agree on 97.6% of these rows.
BOOST_AUTO_TEST_CASE(labels_agree_with_lam_and_kipping) {
  const io::Table table =
      io::read_table(testing::reference_file("circumbinary/published_test.csv"), {"stable"});
  constexpr int rows = 10'000;
  const auto systems = systems_of(table);
  const auto theirs = table.numbers("stable");
  const auto ours = all_survive(std::span(systems).first(rows));
  double agreement = 0;
  double bias = 0;
  for (int row = 0; row < rows; ++row) {
    const double difference = (ours[row] ? 1 : 0) - theirs[row];
    agreement += (1 - std::abs(difference)) / rows;
    bias += difference / rows;
  }
  BOOST_TEST(agreement >= 0.97);
  BOOST_TEST(std::abs(bias) <= 0.006);
}

BOOST_AUTO_TEST_SUITE_END()
