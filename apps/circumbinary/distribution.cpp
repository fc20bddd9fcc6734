#include "circumbinary/distribution.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <numbers>

#include <boost/math/special_functions/beta.hpp>
#include <boost/math/special_functions/erf.hpp>
#include <fmt/format.h>

#include <orrery/core/error.hpp>

namespace orrery::app::circumbinary {
namespace {

using Kind = Distribution::Kind;

bool take(std::string_view& text, std::string_view start) {
  if (!text.starts_with(start)) return false;
  text.remove_prefix(start.size());
  return true;
}

std::optional<double> take_number(std::string_view& text) {
  double value = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || !std::isfinite(value)) return std::nullopt;
  text.remove_prefix(stop - text.data());
  return value;
}

std::optional<Distribution> parse_measurement(std::string_view text) {
  take(text, "+");
  const auto value = take_number(text);
  if (!value) return std::nullopt;
  if (text.empty()) return Distribution{Kind::fixed, {*value}};
  const bool is_even = take(text, "+-") || take(text, "+/-") || take(text, "±");
  if (!is_even && !take(text, "+")) return std::nullopt;
  const auto above = take_number(text);
  const auto below = is_even ? above : take(text, "-") ? take_number(text) : std::nullopt;
  if (!above || !below || *above < 0 || *below < 0 || !text.empty()) return std::nullopt;
  return Distribution::measured(*value, *above, *below);
}

std::optional<Distribution> parse_named(std::string_view text) {
  if (text == "isotropic") return Distribution{Kind::isotropic, {}};
  const std::string_view name = text.substr(0, text.find(':'));
  const auto numbers = parse_numbers(text.substr(std::min(text.size(), name.size() + 1)));
  if (!numbers || numbers->size() != (name == "rayleigh" ? 1U : 2U)) return std::nullopt;
  const double first = numbers->front();
  const double last = numbers->back();
  if (name == "uniform" && first < last) return Distribution{Kind::uniform, *numbers};
  if (name == "loguniform" && first > 0 && first < last) return Distribution{Kind::loguniform, *numbers};
  if (name == "normal" && last >= 0) return Distribution::measured(first, last, last);
  if (name == "rayleigh" && first > 0) return Distribution{Kind::rayleigh, *numbers};
  if (name == "beta" && std::min(first, last) >= 1e-3 && std::max(first, last) <= 1e6)
    return Distribution{Kind::beta, *numbers};
  return std::nullopt;
}

}  // namespace

std::optional<std::vector<double>> parse_numbers(std::string_view text) {
  std::vector<double> numbers;
  do {
    const auto number = take_number(text);
    if (!number) return std::nullopt;
    numbers.push_back(*number);
  } while (take(text, ":"));
  return text.empty() ? std::optional(numbers) : std::nullopt;
}

Distribution Distribution::parse(std::string_view text, std::string_view option) {
  std::string_view rest = text;
  take(rest, "=");  // CLI11 leaves it on the value of -a=3.
  if (const auto measurement = parse_measurement(rest)) return *measurement;
  if (const auto named = parse_named(rest)) return *named;
  throw InputError(fmt::format("{} is \"{}\"; write it like {}", option, text, forms));
}

std::string Distribution::to_text() const {
  constexpr std::array names{"", "", "uniform:", "loguniform:", "rayleigh:", "beta:", "isotropic"};
  if (kind == Kind::normal) return fmt::format("{}+{}-{}", parameters[0], parameters[1], parameters[2]);
  return fmt::format("{}{}", names.at(static_cast<std::size_t>(kind)), fmt::join(parameters, ":"));
}

double Distribution::quantile(double share) const {
  using InDouble = boost::math::policies::policy<boost::math::policies::promote_double<false>>;
  const std::vector<double>& p = parameters;
  switch (kind) {
    case Kind::fixed: break;
    case Kind::normal:
      return p[0] +
             p[share > 0.5 ? 1 : 2] * std::numbers::sqrt2 * boost::math::erf_inv(2 * share - 1, InDouble());
    case Kind::uniform: return std::lerp(p[0], p[1], share);
    case Kind::loguniform: return p[0] * std::pow(p[1] / p[0], share);
    case Kind::rayleigh: return p[0] * std::sqrt(-2 * std::log1p(-share));
    case Kind::beta: return boost::math::ibeta_inv(p[0], p[1], share, InDouble());
    case Kind::isotropic: return std::acos(1 - 2 * share) * 180 / std::numbers::pi;
  }
  return p[0];
}

}  // namespace orrery::app::circumbinary
