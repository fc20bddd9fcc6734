#pragma once

#include <span>
#include <vector>

#include <Eigen/Core>

#include <orrery/ml/inference/target.hpp>

namespace orrery::inference {

// A mixture of multivariate t distributions on all of space.
struct StudentMixture {
  struct Component {
    double weight;
    Eigen::VectorXd centre;
    Eigen::MatrixXd factor;  // The lower Cholesky factor of the scale matrix.
  };

  // Each component's term in the density at a point, and the point's squared distance from it.
  struct Terms {
    Eigen::ArrayXd density, distance;
  };

  explicit StudentMixture(std::vector<Component> parts);

  // By expectation-maximisation. The points are columns, and the weights come back as counts of them.
  static std::vector<Component> fit(const Eigen::MatrixXd& points, int count, RandomStream& random);

  // Returns the log density. The terms are in proportion to it, and are padded with zeros.
  double evaluate(const double* point, Terms& terms) const;

  std::vector<Component> components;
  int dimensions;
  int freedom;  // Chosen so that the density is a whole power.

 private:
  // Eight components are evaluated side by side.
  using Lanes = Eigen::Array<double, 8, 1>;
  struct Block {
    Lanes height = Lanes::Zero();
    std::vector<Lanes> whitening;  // The inverse factor's rows, each followed by its offset.
  };

  std::vector<Block> blocks_;
  double log_scale_ = 0;
};

}  // namespace orrery::inference
