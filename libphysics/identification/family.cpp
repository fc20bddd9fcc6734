#include "family.hpp"

#include <orrery/core.hpp>

namespace orrery::physics::identification {
namespace {

class LinearFamily final : public Family {
 public:
  explicit LinearFamily(const Grid& grid) : n_(grid.n), inputs_(inputs_of(grid)) {
    centres_ = inputs_.colwise().mean();
    centres_[3 * n_] = 0;
    inputs_.rowwise() -= centres_.transpose();
    for (Index input = 0; input <= 3 * n_; ++input) {
      const double size = inputs_.col(input).norm() / std::sqrt(grid.nodes());
      for (Index i = 0; i < n_; ++i)
        parameters.push_back(size > 0 ? Parameter{.scale = 30 * grid.scales.accelerations[i] / size}
                                      : Parameter{.penalty = pinned});
    }
  }

  Estimate regress(const Grid& grid, const Stretches& stretches) const {
    const Index width = inputs_.cols();
    Matrix gram = Matrix::Zero(width + n_, width + n_);
    for (const Stretch& stretch : stretches) {
      Matrix rows(stretch.steps + 1, width + n_);
      rows << inputs_.middleRows(stretch.first, rows.rows()),
          grid.accelerations.middleRows(stretch.first, rows.rows());
      for (Index row = 0; row < rows.rows(); ++row)
        rows.row(row) *= grid.trusted[stretch.first + row] ? 1 : 0;
      add_gram(gram, rows);
    }
    gram.diagonal() = (gram.diagonal().array() > 0).select((1 + 1e-6) * gram.diagonal(), 1);
    Estimate estimate = Estimate::at_rest(parameters);
    estimate.values =
        solve_positive(gram.topLeftCorner(width, width), gram.bottomLeftCorner(n_, width).transpose())
            .reshaped<Eigen::RowMajor>();
    return estimate;
  }

  Tensor accelerations(const Tensor& values, const std::vector<bool>& /*used*/, const Tensor& q,
                       const Tensor& v, const Tensor& forces) const override {
    const Tensor inputs = pad(concatenate({q, v, forces}, 1), 1, 0, 1, 1) - from_eigen(centres_);
    return matmul(inputs, reshape(values, {-1, n_}));
  }

  Tensor imbalance(const Tensor& values, const std::vector<bool>& used, const Tensor& q, const Tensor& v,
                   const Tensor& a, const Tensor& forces) const override {
    return a - accelerations(values, used, q, v, forces);
  }

 private:
  static Matrix inputs_of(const Grid& grid) {
    Matrix inputs(grid.nodes(), 3 * grid.n + 1);
    inputs << grid.states, grid.forces.leftCols(grid.n), Vector::Ones(grid.nodes());
    return inputs;
  }

  Index n_;
  Matrix inputs_;
  Vector centres_;
};

Tensor if_known(const Machine& machine, const Tensor& forces) {
  return machine.knows_forces ? forces : Tensor();
}

}  // namespace

Estimate Estimate::at_rest(const Parameters& parameters) {
  Estimate estimate{Vector(std::ssize(parameters)), {}};
  for (const Parameter& parameter : parameters) {
    estimate.values[std::ssize(estimate.used)] = parameter.rest;
    estimate.used.push_back(parameter.penalty == essential);
  }
  return estimate;
}

Indices Estimate::used_indices() const {
  Indices indices;
  for (Index index = 0; index < values.size(); ++index)
    if (used[index]) indices.push_back(index);
  return indices;
}

double Estimate::penalties(const Parameters& parameters) const {
  double total = 0;
  for (const Index index : used_indices()) total += parameters[index].penalty;
  return total;
}

Tensor MachineFamily::accelerations(const Tensor& values, const std::vector<bool>& used, const Tensor& q,
                                    const Tensor& v, const Tensor& forces) const {
  const Machine built = machine(values, used);
  return built.accelerations(q, v, if_known(built, forces));
}

Tensor MachineFamily::imbalance(const Tensor& values, const std::vector<bool>& used, const Tensor& q,
                                const Tensor& v, const Tensor& a, const Tensor& forces) const {
  const Machine built = machine(values, used);
  return built.imbalance(q, v, a, if_known(built, forces));
}

Start<Family> start_linear(const Grid& grid, const Stretches& stretches) {
  const auto family = std::make_shared<LinearFamily>(grid);
  return {family, family->regress(grid, stretches)};
}

}  // namespace orrery::physics::identification
