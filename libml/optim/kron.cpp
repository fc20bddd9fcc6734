// With M the momentum, the step is along A = L M R. The symmetric factors L and R are nudged so that A A' and
// A' A tend to multiples of the identity. That needs only products, so it compiles with the rest of the step.

#include <cmath>
#include <tuple>

#include <orrery/core/ops.hpp>
#include <orrery/ml/optimisers.hpp>

#include "optim/require.hpp"

namespace orrery {
namespace {

// A factor costs the cube of its side.
constexpr Index longest_side = 2048;

bool has_factors(const Tensor& weight) {
  return weight.rank() == 2 && std::min(weight.size(0), weight.size(1)) > 1 &&
         std::max(weight.size(0), weight.size(1)) <= longest_side;
}

Tensor root_mean_square(const Tensor& x) { return sqrt(mean(x * x) + 1e-30); }

// Shrinks the factor where `excess` is above its mean and stretches it elsewhere. Doing so from both sides
// keeps it positive definite.
Tensor nudged(const Tensor& factor, const Tensor& excess, double adaptation) {
  const Tensor identity = eye(factor.size(0), factor.dtype());
  const Tensor uneven = excess - (sum(excess * identity) / factor.size(0)) * identity;
  const Tensor size = (adaptation / 4) / sqrt(1 + adaptation * adaptation * sum(uneven * uneven));
  // Only its shape matters, and its size would drift.
  const Tensor change = (identity - size * uneven) / sqrt(sum(factor * identity) / factor.size(0));
  return matmul(matmul(change, factor), change);
}

}  // namespace

Tensors Kron::start(const Tensor& weight) {
  if (!has_factors(weight)) return Tensors(Adam::moments(), zeros_like(weight));
  return {zeros_like(weight), eye(weight.size(0), weight.dtype()), eye(weight.size(1), weight.dtype())};
}

void Kron::update(Tensor& weight, const Tensor& gradient, std::span<Tensor> state,
                  const UpdateTime& time) const {
  if (!has_factors(weight))
    return Adam{.beta1 = momentum, .beta2 = 0.99}.update(weight, gradient, state,
                                                         {time.count, 3 * time.rate});
  const Tensor& average = state[0] = momentum * state[0] + (1 - momentum) * gradient;
  Tensor& left = state[1];
  Tensor& right = state[2];
  const Tensor whitened = matmul(matmul(left, average), right);
  const Tensor inverse_size = 1 / root_mean_square(whitened);
  const Tensor direction = whitened * inverse_size;
  weight -= astype(time.rate, weight.dtype()) * direction;

  // The second term of each excess stands for a little white noise in the momentum.
  const Tensor noise = damping * root_mean_square(average) * inverse_size;
  const auto refit = [&](const Tensor& factor, const Tensor& other, const Tensor& products) {
    const auto side = static_cast<double>(other.size(0));
    return nudged(factor,
                  products * (1 / side) + (noise * root_mean_square(other) * std::sqrt(side)) * factor,
                  adaptation);
  };
  std::tie(left, right) = std::pair(refit(left, right, matmul(direction, transpose(direction))),
                                    refit(right, left, matmul(transpose(direction), direction)));
}

std::string Kron::describe() const {
  require_setting(momentum >= 0 && momentum < 1, "Kron's momentum", momentum, "in [0, 1)");
  require_setting(adaptation > 0 && adaptation <= 1, "Kron's adaptation", adaptation, "in (0, 1]");
  require_setting(damping > 0, "Kron's damping", damping, "positive");
  return fmt::format("Kron(rate {}, momentum {}, adaptation {}, damping {})", rate.description, momentum,
                     adaptation, damping);
}

}  // namespace orrery
