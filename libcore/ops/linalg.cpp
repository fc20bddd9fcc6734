// Factorisations. The derivatives follow Giles 2008, "Collected matrix derivative results", and Murray 2016,
// "Differentiation of the Cholesky decomposition".

#include <fmt/core.h>

#include <orrery/core/autodiff.hpp>
#include <orrery/core/ops.hpp>

#include "autodiff/composite.hpp"
#include "graph/emit.hpp"
#include "ops/promotion.hpp"

namespace orrery {
namespace {

Shape batch_of(const Tensor& a) { return a.shape().part(0, a.rank() - 2); }

Tensor require_square(std::string_view op, const Tensor& a) {
  if (a.rank() < 2 || a.size(-1) != a.size(-2)) {
    throw Error(fmt::format("{}: the last two axes of {} must be equal, to make square matrices", op,
                            to_string(a.shape())));
  }
  return a;
}

Tensor run(Routine routine, TensorSpan matrices, const Shape& shape) {
  Tensors operands;
  for (const Tensor& a : matrices) {
    operands.push_back(dense(with_shape(a, {batch_of(a).elements(), a.size(-2), a.size(-1)})));
  }
  return emit(routine, operands, shape, matrices[0].dtype());
}

Tensor solve_with(Routine routine, const Tensor& a, const Tensor& b);

struct SolveRule final : Rule {
  explicit SolveRule(Routine routine) : routine(routine) {}

  std::string_view name() const override { return routine == Routine::solve ? "solve" : "solve_triangular"; }
  Tensor value(TensorSpan inputs) const override { return run(routine, inputs, inputs[1].shape()); }

  Tensor tangent(const Point& point, TensorSpan tangents) const override {
    const Tensor from_a = tangents[0].defined() ? -matmul(part_read(tangents[0]), point.output) : Tensor();
    return solve_with(routine, point.inputs[0], add_defined(from_a, tangents[1]));
  }

  Tensors cotangents(const Point& point, const Tensor& cotangent,
                     const std::vector<bool>& wanted) const override {
    const Routine transposed = routine == Routine::solve         ? routine
                               : routine == Routine::solve_lower ? Routine::solve_upper
                                                                 : Routine::solve_lower;
    const Tensor for_b = solve_with(transposed, matrix_transpose(point.inputs[0]), cotangent);
    return {wanted[0] ? part_read(matmul(-for_b, matrix_transpose(point.output))) : Tensor(), for_b};
  }

  Tensor part_read(const Tensor& a) const {
    return routine == Routine::solve ? a : routine == Routine::solve_lower ? tril(a) : triu(a);
  }

  Routine routine;
};

Tensor solve_with(Routine routine, const Tensor& a, const Tensor& b) {
  const SolveRule rule(routine);
  require_square(rule.name(), a);
  if (b.rank() == 0 || b.size(b.rank() == 1 ? 0 : -2) != a.size(-1)) {
    throw Error(
        fmt::format("{}: the matrices {} and right-hand sides {} differ in rows; a batch of vectors needs "
                    "expand_dims(b, -1)",
                    rule.name(), to_string(a.shape()), to_string(b.shape())));
  }
  if (b.rank() == 1) return squeeze(solve_with(routine, a, expand_dims(b, 1)), -1);
  const Shape batch = broadcast_shapes(rule.name(), batch_of(a), batch_of(b));
  const Dtype dtype = real_dtype(std::max(a.dtype(), b.dtype()));
  std::array operands{a, b};
  for (Tensor& x : operands)
    x = broadcast_to(astype(x, dtype), batch.followed_by(x.shape().part(x.rank() - 2)));
  return apply_rule(rule, operands);
}

struct CholeskyRule final : Rule {
  std::string_view name() const override { return "cholesky"; }
  Tensor value(TensorSpan inputs) const override { return run(Routine::cholesky, inputs, inputs[0].shape()); }

  // dL = L Phi(L^-1 dA L^-T), where Phi keeps the lower triangle and halves the diagonal.
  Tensor tangent(const Point& point, TensorSpan tangents) const override {
    const Tensor& factor = point.output;
    const auto divided = [&](const Tensor& x) {
      return matrix_transpose(solve_triangular(factor, x, Triangle::lower));
    };
    const Index n = factor.size(-1);
    const Tensor phi = tril(ones({n, n}, factor.dtype())) - 0.5 * eye(n, factor.dtype());
    return matmul(factor, phi * divided(divided(tangents[0])));
  }
};

struct InverseRule final : Rule {
  std::string_view name() const override { return "inv"; }

  Tensor value(TensorSpan inputs) const override {
    return solve(inputs[0], eye(inputs[0].size(-1), inputs[0].dtype()));
  }

  Tensor tangent(const Point& point, TensorSpan tangents) const override {
    return -matmul(matmul(point.output, tangents[0]), point.output);
  }
};

// A last axis holds the sign and the log of the size.
struct DeterminantRule final : Rule {
  std::string_view name() const override { return "slogdet"; }

  Tensor value(TensorSpan inputs) const override {
    return run(Routine::determinant, inputs, batch_of(inputs[0]).followed_by({2}));
  }

  Tensor tangent(const Point& point, TensorSpan tangents) const override {
    const Tensor change = sum(inv(matrix_transpose(point.inputs[0])) * tangents[0], {-2, -1});
    return stack({zeros_like(change), change}, -1);
  }
};

Tensor triangle_of(std::string_view op, const Tensor& a, Triangle triangle, Index offset) {
  const Tensor columns = arange(a.shape()[axis_of(op, -1, a.rank())]);
  const Tensor diagonal_columns =
      expand_dims(arange(offset, offset + a.shape()[axis_of(op, -2, a.rank())]), 1);
  return apply_composite(op, {a, columns, diagonal_columns}, [=](const Tensors& x) {
    return where(triangle == Triangle::lower ? x[1] <= x[2] : x[1] >= x[2], x[0], false);
  });
}

}  // namespace

Tensor solve(const Tensor& a, const Tensor& b) { return solve_with(Routine::solve, a, b); }

Tensor solve_triangular(const Tensor& a, const Tensor& b, Triangle triangle) {
  return solve_with(triangle == Triangle::lower ? Routine::solve_lower : Routine::solve_upper, a, b);
}

Tensor cholesky(const Tensor& a) {
  const Tensor symmetric = 0.5 * (require_square("cholesky", a) + matrix_transpose(a));
  return apply_rule(CholeskyRule(), {&symmetric, 1});
}

Tensor inv(const Tensor& a) {
  const Tensor real = as_real(require_square("inv", a));
  return apply_rule(InverseRule(), {&real, 1});
}

LogDeterminant slogdet(const Tensor& a) {
  const Tensor real = as_real(require_square("slogdet", a));
  const Shape batch = batch_of(a);
  if (a.size() == 0) return {ones(batch, real.dtype()), zeros(batch, real.dtype())};
  const Tensor both = apply_rule(DeterminantRule(), {&real, 1});
  return {stop_gradient(select(both, -1, 0)), select(both, -1, 1)};
}

Tensor logdet(const Tensor& a) {
  const auto [signs, log_abs] = slogdet(a);
  return log_abs + log(signs);
}

Tensor tril(const Tensor& a, Index offset) { return triangle_of("tril", a, Triangle::lower, offset); }
Tensor triu(const Tensor& a, Index offset) { return triangle_of("triu", a, Triangle::upper, offset); }

Tensor diagonal(const Tensor& a) {
  const Index n = require_square("diagonal", a).size(-1);
  return slice(reshape(a, batch_of(a).followed_by({n * n})), -1, 0, to_end, n + 1);
}

Tensor trace(const Tensor& a) { return sum(diagonal(a), -1); }

}  // namespace orrery
