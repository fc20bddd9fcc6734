#include <cmath>

#include <orrery/core/ops.hpp>
#include <orrery/ml/flows/transforms.hpp>

namespace orrery::flows {
namespace {

constexpr double least_diagonal = 1e-3;

struct Factored {
  // y = x matrix + bias
  Tensor matrix;
  Tensor log_det;
};

Factored multiply_out(const Mixing& mixing) {
  const Index n = mixing.bias.size();
  const Index entries = mixing.lower.size();
  // Where each element of the two factors stands in [lower, upper, diagonal].
  std::vector<Index> places;
  Index next_lower = 0;
  Index next_upper = entries;
  for (Index i = 0; i < n; ++i) {
    for (Index j = 0; j < n; ++j)
      places.push_back(j < i ? next_lower++ : j > i ? next_upper++ : 2 * entries + i);
  }
  const Tensor pivots = softplus(mixing.raw_diagonal) + least_diagonal;
  const Tensor both = take(concatenate({mixing.lower, mixing.upper, pivots}), tensor(places, {n, n}));
  const Tensor product = matmul(tril(both, -1) + eye(n, both.dtype()), triu(both));
  return {transpose(matmul(product, one_hot(mixing.order, n, both.dtype()))), sum(log(pivots))};
}

}  // namespace

Mixing::Mixing(Index n, const Key& key, Dtype dtype)
    : order(random::permutation(key, n)),
      lower(zeros({n * (n - 1) / 2}, dtype)),
      upper(lower),
      raw_diagonal(full({n}, std::log(std::expm1(1 - least_diagonal)), dtype)),
      bias(zeros({n}, dtype)) {}

Mapped Mixing::forward(const Tensor& x) const {
  const auto [matrix, log_det] = multiply_out(*this);
  return {matmul(x, matrix) + bias, broadcast_to(log_det, {x.size(0)})};
}

Mapped Mixing::inverse(const Tensor& y) const {
  const auto [matrix, log_det] = multiply_out(*this);
  return {matmul(y - bias, inv(matrix)), broadcast_to(-log_det, {y.size(0)})};
}

}  // namespace orrery::flows
