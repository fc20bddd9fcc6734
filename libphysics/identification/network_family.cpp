#include <orrery/core.hpp>
#include <orrery/core/random_stream.hpp>

#include "family.hpp"

namespace orrery::physics::identification {
namespace {

// A `Correction::Network` whose weights are a run of the parameters.
class Layers {
 public:
  // Each output is in the given unit, and its weights belong to the given group.
  Layers(const Tensor& inputs, Index width, const Vector& units, int group_of_first,
         const std::vector<int>& groups, RandomStream random, Parameters& parameters)
      : centres_(mean(inputs, 0)),
        scales_(stddev(inputs, 0) + 0.05 * mean(abs(inputs), 0) + 1e-300),
        units_(from_eigen(units)),
        first_(std::ssize(parameters)),
        width_(width) {
    const double spread = 1 / std::sqrt(centres_.size());
    for (Index row = 0; row <= centres_.size(); ++row) {
      const double scale = row < centres_.size() ? spread : 1;
      for (Index unit = 0; unit < width; ++unit)
        parameters.push_back({.rest = scale * random.normal(), .scale = scale, .group = group_of_first});
    }
    for (Index unit = 0; unit < width; ++unit)
      for (const int group : groups) parameters.push_back({.scale = 0.03, .group = group});
  }

  Correction::Network network(const Tensor& values) const {
    const Index biases = first_ + centres_.size() * width_;
    const Index outputs = biases + width_;
    return {centres_, scales_, reshape(slice(values, 0, first_, biases), {-1, width_}),
            slice(values, 0, biases, outputs),
            reshape(slice(values, 0, outputs, outputs + width_ * units_.size()), {width_, -1}) * units_};
  }

 private:
  Tensor centres_, scales_, units_;
  Index first_;
  Index width_;
};

class NetworkFamily final : public MachineFamily {
 public:
  NetworkFamily(const Grid& grid, const Start<MachineFamily>& base, std::uint64_t seed) : base_(base.family) {
    driven = base_->driven;
    parameters = base_->parameters;
    for (Index index = 0; index < std::ssize(parameters); ++index)
      parameters[index].penalty = base.estimate.used[index] ? essential : pinned;

    const Index n = grid.n;
    const Machine machine = base_->machine(base.estimate);
    const Tensor q = from_eigen(grid.states.leftCols(n));
    const Tensor v = from_eigen(grid.states.rightCols(n));
    const Tensor place = Correction::encode(q - machine.centres, grid.angles);

    // N is lower triangular, and scaled so that each coordinate's kinetic energy counts alike.
    const Vector masses = to_eigen(mean(abs(diagonal(machine.mass_matrix(q))), 0));
    Vector units(n * (n + 1) / 2 + 1);
    Matrix spread = Matrix::Zero(units.size(), n * n + 1);
    Index output = 0;
    for (Index i = 0; i < n; ++i) {
      for (Index j = 0; j <= i; ++j) {
        units[output] = std::sqrt(masses[j] / masses[i]) / 2;
        spread(output++, i * n + j) = 1;
      }
    }
    units[output] = masses.dot(grid.scales.speeds.cwiseAbs2());
    spread(output, n * n) = 1;
    spread_ = from_eigen(spread);
    std::vector<int> groups(units.size(), inertia);
    groups.back() = potential;

    const RandomStream random(seed);
    const Index channels = machine.friction.channels.size(1);
    shape_ = std::make_unique<Layers>(place, n <= 3 ? 16 : 10, units, shape_inputs, groups, random.fold(0),
                                      parameters);
    friction_ =
        std::make_unique<Layers>(concatenate({place, v}, 1), n <= 3 ? 6 : 3, Vector::Constant(channels, 3), 0,
                                 std::vector<int>(channels, friction), random.fold(1), parameters);
  }

  Machine machine(const Tensor& values, const std::vector<bool>& used) const override {
    const Index own = std::ssize(base_->parameters);
    std::vector<bool> in_base(own);
    for (Index index = 0; index < own; ++index) in_base[index] = used[index];
    Machine machine = base_->machine(slice(values, 0, 0, own), in_base);
    machine.correction = {shape_->network(values), friction_->network(values)};
    machine.correction->shape.output = matmul(machine.correction->shape.output, spread_);
    return machine;
  }

 private:
  enum Group : std::uint8_t { inertia = 1, potential, friction, shape_inputs };

  std::shared_ptr<const MachineFamily> base_;
  Tensor spread_;  // From the outputs that are fitted to all of N's elements and V.
  std::unique_ptr<Layers> shape_, friction_;
};

}  // namespace

Start<MachineFamily> start_network(const Grid& grid, const Start<MachineFamily>& base, std::uint64_t seed) {
  const auto family = std::make_shared<NetworkFamily>(grid, base, seed);
  Estimate estimate = Estimate::at_rest(family->parameters);
  estimate.values.head(base.estimate.values.size()) = base.estimate.values;
  return {family, estimate};
}

}  // namespace orrery::physics::identification
