#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include <orrery/core/error.hpp>
#include <orrery/ml/inference/prior.hpp>

namespace orrery::inference {

Prior::Prior(std::vector<Parameter> parameters, Constraint constraint)
    : parameters_(std::move(parameters)), constraint_(std::move(constraint)) {
  for (const Parameter& parameter : parameters_) dimensions_ += parameter.distribution.is_fixed() ? 0 : 1;
  if (!constraint_) return;

  // The same points every time, so that a prior is one fixed density.
  constexpr double wanted_error = 0.005;
  constexpr double least_fraction = 1e-4;
  constexpr double most_draws = 2e6;
  RandomStream random;
  double draws = 0;
  double allowed = 0;
  while (draws < most_draws && (allowed < 2000 || 1 / allowed - 1 / draws > wanted_error * wanted_error)) {
    allowed += constraint_(draw_unconstrained(random)) ? 1 : 0;
    ++draws;
  }
  allowed_fraction_ = allowed / draws;
  if (allowed_fraction_ < least_fraction)
    throw InputError(fmt::format(
        "the constraints allow only {} of {} draws from the prior; narrow its ranges to match them", allowed,
        draws));
}

const Distribution& Prior::operator[](std::string_view name) const {
  const auto found = std::ranges::find(parameters_, name, &Parameter::name);
  if (found == parameters_.end()) throw Error(fmt::format("Prior: there is no parameter {}", name));
  return found->distribution;
}

std::vector<double> Prior::values(Point point) const {
  if (std::ssize(point) != dimensions_)
    throw Error(fmt::format("Prior: a point has {} coordinates, but {} parameters are free", point.size(),
                            dimensions_));
  std::vector<double> result;
  result.reserve(parameters_.size());
  auto next = point.begin();
  for (const auto& [name, distribution] : parameters_)
    result.push_back(distribution.is_fixed() ? distribution.minimum() : distribution.quantile(*next++));
  return result;
}

double Prior::log_density(Point values) const {
  if (!allows(values)) return -std::numeric_limits<double>::infinity();
  double sum = -std::log(allowed_fraction_);
  for (std::size_t index = 0; index < parameters_.size(); ++index)
    sum += std::log(parameters_[index].distribution.density(values[index]));
  return sum;
}

std::vector<double> Prior::draw_unconstrained(RandomStream& random) const {
  std::vector<double> point(dimensions_);
  std::ranges::generate(point, [&] { return random.uniform(); });
  return values(point);
}

std::vector<double> Prior::draw(RandomStream& random) const {
  while (true) {
    std::vector<double> drawn = draw_unconstrained(random);
    if (allows(drawn)) return drawn;
  }
}

Target Prior::posterior(std::function<double(Point)> log_likelihood) const {
  return {dimensions_, [prior = *this, log_likelihood = std::move(log_likelihood)](Point point) {
            const std::vector<double> values = prior.values(point);
            return prior.allows(values) ? log_likelihood(values) - std::log(prior.allowed_fraction_)
                                        : -std::numeric_limits<double>::infinity();
          }};
}

}  // namespace orrery::inference
