#include "gw/prior_kinds.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include <fmt/format.h>

#include <orrery/core/error.hpp>
#include <orrery/physics/gw/cosmology.hpp>

#include "gw/libraries.hpp"

namespace orrery::app::gw {
namespace {

using inference::Distribution;
using std::numbers::pi;
using Numbers = std::vector<double>;

struct Kind {
  struct Number {
    std::string keyword;
    double otherwise = NAN;
  };

  std::string name;
  std::string module;           // Within bilby.
  std::vector<Number> numbers;  // In bilby's order. The bounds come last.
  Distribution (*make)(const Numbers&);
};

const std::vector<Kind>& kinds() {
  static const std::vector<Kind::Number> bounds{{"minimum"}, {"maximum"}};
  static const std::vector<Kind> all{
      {"Constraint", "core", bounds, nullptr},
      {"DeltaFunction", "core", {{"peak"}}, [](const Numbers& x) { return Distribution::fixed(x[0]); }},
      {"Uniform", "core", bounds, [](const Numbers& x) { return Distribution::uniform(x[0], x[1]); }},
      {"Sine",
       "core",
       {{"minimum", 0}, {"maximum", pi}},
       [](const Numbers& x) { return Distribution::sine(x[0], x[1]); }},
      {"Cosine",
       "core",
       {{"minimum", -pi / 2}, {"maximum", pi / 2}},
       [](const Numbers& x) { return Distribution::cosine(x[0], x[1]); }},
      {"PowerLaw",
       "core",
       {{"alpha"}, {"minimum"}, {"maximum"}},
       [](const Numbers& x) { return Distribution::power_law(x[0], x[1], x[2]); }},
      {"UniformComovingVolume", "gw", bounds,
       [](const Numbers& x) {
         return Distribution::tabulated(planck15::comoving_volume_density, x[0], x[1]);
       }},
      // Also uniform in the source's own time, which runs slow.
      {"UniformSourceFrame", "gw", bounds,
       [](const Numbers& x) {
         const auto density = [](double distance) {
           return planck15::comoving_volume_density(distance) / (1 + planck15::redshift(distance));
         };
         return Distribution::tabulated(density, x[0], x[1]);
       }},
      {"UniformInComponentsChirpMass", "gw", bounds,
       [](const Numbers& x) { return Distribution::power_law(1, x[0], x[1]); }},
      {"UniformInComponentsMassRatio", "gw", bounds,
       [](const Numbers& x) {
         return Distribution::tabulated([](double q) { return std::pow((1 + q) / (q * q * q), 0.4); }, x[0],
                                        x[1]);
       }},
  };
  return all;
}

const Kind& kind_of(const PriorStatement& statement) {
  const auto found = std::ranges::find(kinds(), statement.kind, &Kind::name);
  if (found == kinds().end()) {
    std::vector<std::string> names;
    for (const Kind& kind : kinds()) names.push_back(kind.name);
    statement.reject(
        fmt::format("the prior {} is not supported; these are: {}", statement.kind, fmt::join(names, ", ")));
  }
  const bool is_cosmological = found->module == "gw" && !found->name.starts_with("UniformInComponents");
  if (is_cosmological && statement.name != "luminosity_distance")
    statement.reject(fmt::format("{} is a prior for luminosity_distance", statement.kind));
  return *found;
}

// Labels and hints to bilby's samplers change nothing. Other units or another cosmology would.
void check_setting(const PriorStatement& statement, const PriorStatement::Argument& argument) {
  const std::string& keyword = argument.keyword;
  const std::string& text = argument.text;
  if (keyword == "cosmology") {
    if (text != "None" && !text.ends_with("Planck15"))
      statement.reject(fmt::format("the cosmology {} is not supported; only Planck15 is", text));
  } else if (keyword == "unit") {
    if (statement.name == "luminosity_distance" && text != "None" && text != "Unit" &&
        text.find("Mpc") == std::string::npos)
      statement.reject(fmt::format("the unit {} is not supported; give distances in Mpc", text));
  } else if (keyword.empty() ? argument.number.has_value()
                             : keyword != "name" && keyword != "latex_label" && keyword != "boundary" &&
                                   keyword != "equal_mass") {
    statement.reject(keyword.empty() ? fmt::format("{} is given too many numbers", statement.kind)
                                     : fmt::format("{} takes no argument {}", statement.kind, keyword));
  }
}

Numbers numbers_of(const PriorStatement& statement, const Kind& kind) {
  std::vector<std::optional<double>> given(kind.numbers.size());
  std::size_t position = 0;
  for (const PriorStatement::Argument& argument : statement.arguments) {
    const std::size_t index =
        argument.keyword.empty() ? position++
                                 : std::ranges::find(kind.numbers, argument.keyword, &Kind::Number::keyword) -
                                       kind.numbers.begin();
    if (index >= given.size()) {
      check_setting(statement, argument);
      continue;
    }
    if (!argument.number || std::isnan(*argument.number))
      statement.reject(
          fmt::format("its {} must be a number, not \"{}\"", kind.numbers[index].keyword, argument.text));
    if (given[index]) statement.reject(fmt::format("its {} is given twice", kind.numbers[index].keyword));
    given[index] = argument.number;
  }
  Numbers numbers;
  for (std::size_t index = 0; index < given.size(); ++index) {
    numbers.push_back(given[index].value_or(kind.numbers[index].otherwise));
    if (std::isnan(numbers.back()))
      statement.reject(fmt::format("{} needs a {}", kind.name, kind.numbers[index].keyword));
  }
  return numbers;
}

}  // namespace

PriorEntry interpret(const PriorStatement& statement) {
  const Kind& kind = kind_of(statement);
  const Numbers numbers = numbers_of(statement, kind);
  std::string canonical = fmt::format("bilby.{}.prior.{}(", kind.module, kind.name);
  for (std::size_t index = 0; index < numbers.size(); ++index)
    canonical += fmt::format("{}={}, ", kind.numbers[index].keyword, numbers[index]);
  canonical += fmt::format("name='{}')", statement.name);

  if (kind.make == nullptr) {
    if (numbers[0] >= numbers[1]) statement.reject("its minimum must be below its maximum");
    return {numbers[0], numbers[1], std::nullopt, canonical};
  }
  try {
    const Distribution distribution = kind.make(numbers);
    return {distribution.minimum(), distribution.maximum(), distribution, canonical};
  } catch (const InputError& error) {
    statement.reject(error.what());
  }
}

}  // namespace orrery::app::gw
