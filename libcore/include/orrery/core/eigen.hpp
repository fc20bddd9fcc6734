#pragma once

// Conversions to and from Eigen matrices, and with them those for spans. Including this header needs
// Eigen 3.4 on the include path.

#include <Eigen/Core>

#include <orrery/core/span.hpp>

namespace orrery {

// A copy of any dense Eigen matrix, array or expression. What is a vector at compile time gets one axis.
template <class Derived>
Tensor from_eigen(const Eigen::DenseBase<Derived>& matrix) {
  using T = typename Derived::Scalar;
  const Shape shape =
      Derived::IsVectorAtCompileTime ? Shape{matrix.size()} : Shape{matrix.rows(), matrix.cols()};
  const BlankTensor result = blank_tensor(shape, dtype_of<T>);
  using RowMajor = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  Eigen::Map<RowMajor>(result.elements<T>().data(), matrix.rows(), matrix.cols()) = matrix.derived().matrix();
  return result.tensor;
}

// A copy, converted to T, of a tensor with at most two axes. A vector becomes a column.
template <Element T = double>
Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic> to_eigen(const Tensor& x) {
  if (x.rank() > 2)
    throw Error("to_eigen: the shape " + to_string(x.shape()) + " has over two axes; reshape it first");
  Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> rows(x.shape().elements(0, 1),
                                                                         x.shape().elements(1));
  x.copy_to(rows.data(), dtype_of<T>);
  return rows;
}

}  // namespace orrery
