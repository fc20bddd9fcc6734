#pragma once

// Matrices are the last two axes, and the axes before them broadcast. A matrix that is singular, or not
// positive definite for `cholesky`, gives NaN or infinity for that item and leaves the rest of the batch
// alone.

#include <orrery/core/tensor.hpp>

namespace orrery {

// A vector counts as a row on the left and as a column on the right.
Tensor matmul(const Tensor& a, const Tensor& b);
// The sum of products along the last axis.
Tensor vecdot(const Tensor& a, const Tensor& b);

// x with a x = b, by LU with partial pivoting. b is a vector only if it has one axis.
Tensor solve(const Tensor& a, const Tensor& b);

enum class Triangle : bool { lower, upper };
// Reads only that triangle of a.
Tensor solve_triangular(const Tensor& a, const Tensor& b, Triangle triangle);

// The lower factor of (a + a') / 2.
Tensor cholesky(const Tensor& a);
Tensor inv(const Tensor& a);

// The determinant is sign * exp(log_abs).
struct LogDeterminant {
  Tensor sign;
  Tensor log_abs;

  void fields(auto& visit) {
    visit("sign", sign);
    visit("log_abs", log_abs);
  }
};
LogDeterminant slogdet(const Tensor& a);
// NaN where the determinant is negative.
Tensor logdet(const Tensor& a);

// Zero above, or below, the diagonal that is `offset` to the right of the main one.
Tensor tril(const Tensor& a, Index offset = 0);
Tensor triu(const Tensor& a, Index offset = 0);
// Of square matrices.
Tensor diagonal(const Tensor& a);
Tensor trace(const Tensor& a);

}  // namespace orrery
