#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <orrery/ml/inference/target.hpp>

namespace orrery::inference {

// The distribution of one number between finite bounds. Bounds that make no distribution are an InputError.
class Distribution {
 public:
  static Distribution fixed(double value);
  static Distribution uniform(double minimum, double maximum);
  static Distribution sine(double minimum, double maximum);    // Within 0 to pi.
  static Distribution cosine(double minimum, double maximum);  // Within -pi/2 to pi/2.
  static Distribution power_law(double exponent, double minimum, double maximum);
  // Any density, normalised or not. It is sampled at 2,048 points and taken as linear between them.
  static Distribution tabulated(const std::function<double(double)>& density, double minimum, double maximum);

  double minimum() const { return minimum_; }
  double maximum() const { return maximum_; }
  double width() const { return maximum_ - minimum_; }
  bool is_fixed() const { return minimum_ == maximum_; }
  bool is_uniform() const { return is_uniform_; }

  // The value below which this part of the probability lies.
  double quantile(double probability) const;
  // Its inverse: the part of the probability that lies below x.
  double cumulative(double x) const;
  // Zero outside the bounds. A fixed value has the density 1.
  double density(double x) const { return x >= minimum_ && x <= maximum_ ? density_(x) : 0; }

 private:
  using Function = std::function<double(double)>;
  Distribution(double minimum, double maximum, Function density, Function quantile, Function cumulative);

  double minimum_, maximum_;
  Function density_, quantile_, cumulative_;
  bool is_uniform_ = false;
};

// Independent parameters, cut down by constraints and normalised again.
//
//   const Prior prior({{"a", Distribution::uniform(0, 1)}, {"b", Distribution::uniform(0, 1)}},
//                     [](Point x) { return x[0] > x[1]; });
//   const Tempered run = temper(prior.posterior(log_likelihood), {}, RandomStream(seed));
class Prior {
 public:
  struct Parameter {
    std::string name;
    Distribution distribution;
  };
  using Constraint = std::function<bool(Point values)>;

  // A constraint that leaves less than a ten-thousandth of the probability is an InputError.
  explicit Prior(std::vector<Parameter> parameters, Constraint constraint = nullptr);

  const std::vector<Parameter>& parameters() const { return parameters_; }
  const Distribution& operator[](std::string_view name) const;
  // How many parameters are not fixed.
  int dimensions() const { return dimensions_; }
  // The probability that the constraint leaves, to 0.5% if it is over a fiftieth.
  double allowed_fraction() const { return allowed_fraction_; }

  // The value of every parameter at a point of the unit cube. The constraint plays no part.
  std::vector<double> values(Point point) const;
  bool allows(Point values) const { return !constraint_ || constraint_(values); }
  double log_density(Point values) const;
  std::vector<double> draw(RandomStream& random) const;

  // Prior times likelihood on the unit cube. The likelihood takes the values of every parameter.
  Target posterior(std::function<double(Point values)> log_likelihood) const;

 private:
  std::vector<double> draw_unconstrained(RandomStream& random) const;

  std::vector<Parameter> parameters_;
  Constraint constraint_;
  int dimensions_ = 0;
  double allowed_fraction_ = 1;
};

}  // namespace orrery::inference
