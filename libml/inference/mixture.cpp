#include <algorithm>
#include <cmath>
#include <utility>

#include <orrery/core/error.hpp>
#include <orrery/ml/inference/mixture.hpp>

#include "student_mixture.hpp"

namespace orrery::inference {
namespace {

constexpr int most_components = 47;  // With the broad one, whole blocks of eight.
constexpr double edge = 1e-15;       // Keeps logits finite.

// The middle of the emptiest stretch of a circle.
double emptiest_place(const std::vector<double>& values) {
  constexpr int bins = 32;
  constexpr int reach = 3;
  std::array<int, bins> crowding{};
  for (const double value : values) {
    for (int near = -reach; near <= reach; ++near)
      crowding[(static_cast<int>(value * bins) + near + bins) % bins] += reach + 1 - std::abs(near);
  }
  // Of several empty bins, the one farthest from a crowded one is opposite it.
  const auto opposite = (std::ranges::max_element(crowding) - crowding.begin() + bins / 2) % bins;
  const auto emptiest =
      crowding[opposite] == 0 ? opposite : std::ranges::min_element(crowding) - crowding.begin();
  return (static_cast<double>(emptiest) + 0.5) / bins;
}

double chi_squared(int freedom, RandomStream& random) {
  double sum = freedom % 2 == 1 ? std::pow(random.normal(), 2) : 0;
  // Each pair of degrees adds -2 ln(uniform). A product of 16 uniforms cannot underflow.
  for (int pairs = freedom / 2; pairs > 0; pairs -= 16) {
    double product = 1;
    for (int pair = 0; pair < std::min(pairs, 16); ++pair) product *= random.uniform();
    sum -= 2 * std::log(product);
  }
  return sum;
}

// An index below `count`, in proportion to weights that add up to `total`.
Index choose(Index count, double total, auto weight, RandomStream& random) {
  double rest = random.uniform() * total;
  Index index = 0;
  for (; index + 1 < count && rest > weight(index); ++index) rest -= weight(index);
  return index;
}

// Replaces whitened coordinates by the point that they stand for.
void colour(const StudentMixture::Component& component, std::span<double> values) {
  for (Index row = std::ssize(values) - 1; row >= 0; --row) {
    double sum = component.centre[row];
    for (Index column = 0; column <= row; ++column)
      sum += component.factor.coeff(row, column) * values[column];
    values[row] = sum;
  }
}

void whiten(const StudentMixture::Component& component, std::span<double> values) {
  for (Index row = 0; row < std::ssize(values); ++row) {
    double rest = values[row] - component.centre[row];
    for (Index column = 0; column < row; ++column)
      rest -= component.factor.coeff(row, column) * values[column];
    values[row] = rest / component.factor(row, row);
  }
}

thread_local StudentMixture::Terms terms;

}  // namespace

Mixture::Mixture(const Samples& samples, std::span<const int> periodic, RandomStream random)
    : cuts_(samples.dimensions) {
  const int dimensions = samples.dimensions;
  if (samples.size() == 0 || dimensions == 0) throw Error("Mixture: there are no samples to fit");
  for (const int which : periodic) cuts_.at(which) = emptiest_place(samples.coordinate(which));
  Eigen::MatrixXd logits(dimensions, samples.size());
  for (Index row = 0; row < samples.size(); ++row)
    to_logits(samples[row], {logits.col(row).data(), cuts_.size()});

  const Index points_per_component = 30 + dimensions * (dimensions + 3) / 2;
  const auto count =
      static_cast<int>(std::clamp<Index>(samples.size() / points_per_component, 1, most_components));
  std::vector<StudentMixture::Component> components = StudentMixture::fit(logits, count, random);
  // The logit of a uniform number is close to a t of this scale.
  components.push_back({0.02 * static_cast<double>(samples.size()), Eigen::VectorXd::Zero(dimensions),
                        1.65 * Eigen::MatrixXd::Identity(dimensions, dimensions)});
  mixture_ = std::make_shared<const StudentMixture>(std::move(components));
}

double Mixture::to_logits(Point point, std::span<double> logits) const {
  double log_jacobian = 0;
  double product = 1;
  for (std::size_t which = 0; which < cuts_.size(); ++which) {
    const double turned = point[which] - cuts_[which];
    const double u = std::clamp(turned < 0 ? turned + 1 : turned, edge, 1 - edge);
    logits[which] = std::log(u / (1 - u));
    product *= u * (1 - u);
    if (product < 1e-200) log_jacobian -= std::log(std::exchange(product, 1));
  }
  return log_jacobian - std::log(product);
}

void Mixture::from_logits(std::span<double> point) const {
  for (std::size_t which = 0; which < cuts_.size(); ++which) {
    const double turned = std::clamp(1 / (1 + std::exp(-point[which])), edge, 1 - edge) + cuts_[which];
    point[which] = turned >= 1 ? turned - 1 : turned;
  }
}

double Mixture::log_density(Point point) const {
  thread_local std::vector<double> logits;
  logits.resize(cuts_.size());
  const double log_jacobian = to_logits(point, logits);
  return log_jacobian + mixture_->evaluate(logits.data(), terms);
}

void Mixture::draw(RandomStream& random, std::span<double> point) const {
  const auto& components = mixture_->components;
  const Index index =
      choose(std::ssize(components), 1, [&](Index which) { return components[which].weight; }, random);
  const double scale = std::sqrt(mixture_->freedom / chi_squared(mixture_->freedom, random));
  std::ranges::generate(point, [&] { return scale * random.normal(); });
  colour(components[index], point);
  from_logits(point);
}

// A t is a Gaussian of random scale. The component and the scale are drawn given the point, and then a
// Crank-Nicolson step leaves that Gaussian as it is.
double Mixture::step(Point from, std::span<const double> sizes, RandomStream& random,
                     std::span<double> to) const {
  const double log_jacobian = to_logits(from, to);
  const double log_density = log_jacobian + mixture_->evaluate(to.data(), terms);
  const Index index = choose(
      std::ssize(mixture_->components), terms.density.sum(), [](Index which) { return terms.density[which]; },
      random);
  const double scale = std::sqrt((mixture_->freedom + terms.distance[index]) /
                                 chi_squared(mixture_->freedom + mixture_->dimensions, random));
  whiten(mixture_->components[index], to);
  for (std::size_t which = 0; which < to.size(); ++which) {
    const double size = sizes[which];
    if (size > 0) to[which] = std::sqrt(1 - size * size) * to[which] + size * scale * random.normal();
  }
  colour(mixture_->components[index], to);
  from_logits(to);
  return log_density;
}

}  // namespace orrery::inference
