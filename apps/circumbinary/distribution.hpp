#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace orrery::app::circumbinary {

// An option's value: a number, a measurement with its errors, or a named distribution.
struct Distribution {
  enum class Kind { fixed, normal, uniform, loguniform, rayleigh, beta, isotropic };
  static constexpr const char* forms =
      "0.3, 0.3+-0.01, 0.3+0.02-0.01, uniform:LOW:HIGH, loguniform:LOW:HIGH, normal:MEAN:SIGMA, "
      "rayleigh:SIGMA, beta:A:B or isotropic";

  // Throws an InputError that names `option`.
  static Distribution parse(std::string_view text, std::string_view option);
  // Half of the draws fall on each side of `value`, as for a median and its 16th and 84th percentiles.
  static Distribution measured(double value, double above, double below) {
    return {Kind::normal, {value, above, below}};
  }

  // The value below which this share of the draws falls. Isotropic is an inclination, in degrees.
  double quantile(double share) const;
  double median() const { return quantile(0.5); }
  std::string to_text() const;
  bool is_fixed() const { return kind == Kind::fixed; }

  Kind kind = Kind::fixed;
  std::vector<double> parameters;
};

// Finite numbers between colons, as in "0:0.9". Nothing if the text is anything else.
std::optional<std::vector<double>> parse_numbers(std::string_view text);

}  // namespace orrery::app::circumbinary
