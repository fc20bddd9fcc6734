#include "student_mixture.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include <Eigen/Cholesky>

namespace orrery::inference {
namespace {

using Component = StudentMixture::Component;

// The weighted sums from which one component is estimated, taken about a point near it.
struct Sums {
  explicit Sums(const Eigen::VectorXd& about)
      : origin(about),
        offset(about),
        first(Eigen::VectorXd::Zero(about.size())),
        second(Eigen::MatrixXd::Zero(about.size(), about.size())) {}

  // `pull` is below 1 for points in the tails.
  void add(const Eigen::Ref<const Eigen::VectorXd>& point, double share, double pull) {
    offset = point - origin;
    count += share;
    weight += share * pull;
    first += share * pull * offset;
    for (Index column = 0; column < offset.size(); ++column) {
      const double scale = share * pull * offset[column];
      for (Index row = column; row < offset.size(); ++row)
        second.coeffRef(row, column) += scale * offset.coeff(row);
    }
  }

  Eigen::VectorXd origin, offset, first;
  Eigen::MatrixXd second;  // Its lower triangle.
  double count = 0;
  double weight = 0;
};

// Components with too few points to have a shape are dropped.
std::vector<Component> estimate(const std::vector<Sums>& all) {
  std::vector<Component> components;
  for (const Sums& sums : all) {
    const auto dimensions = static_cast<double>(sums.first.size());
    if (sums.count < 1.5 * dimensions + 2) continue;
    const Eigen::VectorXd shift = sums.first / sums.weight;
    Eigen::MatrixXd scale = sums.second / sums.weight - shift * shift.transpose();
    // Few points make a shape look thinner than it is.
    scale.diagonal().array() =
        scale.diagonal().array() * (1 + 0.2 * std::pow(dimensions / sums.count, 2)) + 1e-14;
    const Eigen::LLT<Eigen::MatrixXd> cholesky(scale);
    if (cholesky.info() == Eigen::Success)
      components.push_back({sums.count, sums.origin + shift, cholesky.matrixL()});
  }
  return components;
}

// Clusters about seeds chosen as in k-means++.
std::vector<Sums> first_clusters(const Eigen::MatrixXd& points, int count, RandomStream& random) {
  const Eigen::MatrixXd centred = points.colwise() - points.rowwise().mean();
  const Eigen::ArrayXd spread = centred.rowwise().norm().array() + 1e-100;
  const Eigen::MatrixXd scaled = centred.array().colwise() / spread;
  Eigen::ArrayXd distance = Eigen::ArrayXd::Constant(points.cols(), std::numeric_limits<double>::infinity());
  std::vector<int> nearest(points.cols());
  std::vector<Sums> clusters;
  Index seed = random.index(points.cols());
  for (int cluster = 0; cluster < count; ++cluster) {
    clusters.emplace_back(points.col(seed));
    for (Index point = 0; point < points.cols(); ++point) {
      const double to_seed = (scaled.col(point) - scaled.col(seed)).squaredNorm();
      if (to_seed < distance[point]) nearest[point] = cluster;
      distance[point] = std::min(distance[point], to_seed);
    }
    double rest = random.uniform() * distance.sum();
    for (seed = 0; seed + 1 < points.cols() && rest > distance[seed]; ++seed) rest -= distance[seed];
  }
  for (Index point = 0; point < points.cols(); ++point) clusters[nearest[point]].add(points.col(point), 1, 1);
  return clusters;
}

// ln Gamma(twice / 2). std::lgamma writes to a global, and mixtures are fitted in parallel.
double log_gamma_of_half(int twice) {
  double sum = twice % 2 == 1 ? std::log(std::numbers::pi) / 2 : 0;
  for (int term = twice - 2; term > 0; term -= 2) sum += std::log(term / 2.0);
  return sum;
}

}  // namespace

StudentMixture::StudentMixture(std::vector<Component> parts)
    : components(std::move(parts)),
      dimensions(static_cast<int>(components.front().centre.size())),
      freedom(12 + dimensions % 2) {
  double total = 0;
  for (const Component& component : components) total += component.weight;
  std::vector<double> log_heights;
  for (Component& component : components) {
    component.weight /= total;
    log_heights.push_back(std::log(component.weight) - component.factor.diagonal().array().log().sum());
  }
  const double highest = std::ranges::max(log_heights);
  log_scale_ = highest + log_gamma_of_half(freedom + dimensions) - log_gamma_of_half(freedom) -
               dimensions / 2.0 * std::log(freedom * std::numbers::pi);

  for (std::size_t index = 0; index < components.size(); ++index) {
    const auto lane = static_cast<Index>(index % Lanes::SizeAtCompileTime);
    if (lane == 0)
      blocks_.push_back({.whitening = std::vector<Lanes>(dimensions * (dimensions + 3) / 2, Lanes::Zero())});
    Block& block = blocks_.back();
    block.height[lane] = std::exp(log_heights[index] - highest);
    const Eigen::MatrixXd inverse = components[index].factor.triangularView<Eigen::Lower>().solve(
        Eigen::MatrixXd::Identity(dimensions, dimensions));
    auto entry = block.whitening.begin();
    for (int row = 0; row < dimensions; ++row) {
      for (int column = 0; column <= row; ++column) (*entry++)[lane] = inverse(row, column);
      (*entry++)[lane] = inverse.row(row).dot(components[index].centre);
    }
  }
}

[[gnu::flatten]] double StudentMixture::evaluate(const double* point, Terms& terms) const {
  constexpr Index lanes = Lanes::SizeAtCompileTime;
  terms.density.resize(lanes * std::ssize(blocks_));
  terms.distance.resize(terms.density.size());
  Index first = 0;
  for (const Block& block : blocks_) {
    Lanes distance = Lanes::Zero();
    const Lanes* entry = block.whitening.data();
    for (int row = 0; row < dimensions; ++row) {
      Lanes whitened = Lanes::Zero();
      for (int column = 0; column <= row; ++column) whitened += *entry++ * point[column];
      distance += (whitened - *entry++).square();
    }
    Lanes density = block.height;
    Lanes base = freedom / (freedom + distance);
    for (int power = (freedom + dimensions) / 2; power > 0; power /= 2, base *= base) {
      if (power % 2 == 1) density *= base;
    }
    terms.density.segment<lanes>(first) = density;
    terms.distance.segment<lanes>(first) = distance;
    first += lanes;
  }
  return log_scale_ + std::log(terms.density.sum() + std::numeric_limits<double>::min());
}

std::vector<Component> StudentMixture::fit(const Eigen::MatrixXd& points, int count, RandomStream& random) {
  constexpr int most_passes = 30;
  constexpr double small_gain = 0.01;  // In the mean log density.
  constexpr double negligible_share = 0.01;
  std::vector<Component> components = estimate(first_clusters(points, count, random));
  double previous = -std::numeric_limits<double>::infinity();
  for (int pass = 0; pass < most_passes && !components.empty(); ++pass) {
    const StudentMixture mixture(components);
    std::vector<Sums> sums;
    sums.reserve(components.size());
    for (const Component& component : components) sums.emplace_back(component.centre);
    Terms terms;
    double score = 0;
    for (Index point = 0; point < points.cols(); ++point) {
      score += mixture.evaluate(points.col(point).data(), terms) / static_cast<double>(points.cols());
      const double total = terms.density.sum();
      for (Index index = 0; index < std::ssize(sums); ++index) {
        if (terms.density[index] <= negligible_share * total) continue;
        sums[index].add(points.col(point), terms.density[index] / total,
                        (mixture.freedom + mixture.dimensions) / (mixture.freedom + terms.distance[index]));
      }
    }
    components = estimate(sums);
    if (score < previous + small_gain) break;
    previous = score;
  }
  return components;
}

}  // namespace orrery::inference
