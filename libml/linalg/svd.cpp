#include <Eigen/Eigenvalues>
#include <Eigen/QR>

#include <orrery/core/eigen.hpp>
#include <orrery/core/ops.hpp>
#include <orrery/ml/svd.hpp>

#include "optim/require.hpp"

namespace orrery {
namespace {

Tensor orthonormalised(const Tensor& columns) {
  Eigen::MatrixXd matrix = to_eigen(columns);
  const Eigen::HouseholderQR<Eigen::Ref<Eigen::MatrixXd>> factors(matrix);
  return from_eigen(factors.householderQ() * Eigen::MatrixXd::Identity(matrix.rows(), matrix.cols()));
}

}  // namespace

SingularVectors randomised_svd(const std::function<Tensor(Index)>& rows, Index blocks, Index count,
                               const Key& key) {
  require_setting(blocks > 0, "the number of blocks", blocks, "positive");
  Tensor block = rows(0);
  const Index columns = block.size(1);
  const Dtype dtype = block.dtype();
  require_setting(count > 0 && count <= columns, "the number of singular vectors", count,
                  "1 to the number of columns");
  // The spare directions make the last of those wanted accurate.
  const Index width = std::min(count + 10 + count / 10, columns);

  const Tensor probe = random::normal(key, {columns, width}, dtype);
  Tensor range = zeros({columns, width});
  for (Index i = 0; i < blocks; ++i) {
    if (i > 0) block = rows(i);
    range += matmul(transpose(block), matmul(block, probe));
  }
  const Tensor basis = astype(orthonormalised(range), dtype);
  Tensor gram = zeros({width, width});
  for (Index i = 0; i < blocks; ++i) {
    const Tensor within = astype(matmul(rows(i), basis), float64);
    gram += matmul(transpose(within), within);
  }
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solved(to_eigen(gram));
  const Tensor largest_first = width - 1 - arange(count);
  return {matmul(basis, astype(take(from_eigen(solved.eigenvectors()), largest_first, 1), dtype)),
          sqrt(maximum(take(from_eigen(solved.eigenvalues()), largest_first), 0))};
}

}  // namespace orrery
