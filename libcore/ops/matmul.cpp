#include <fmt/core.h>

#include <orrery/core/ops.hpp>

#include "autodiff/composite.hpp"
#include "graph/emit.hpp"
#include "ops/promotion.hpp"

namespace orrery {
namespace {

// Either b is one matrix, and a's leading axes are just more rows, or both have the same batch axes.
struct MatmulRule final : Rule {
  std::string_view name() const override { return "matmul"; }
  bool is_bilinear() const override { return true; }

  Tensor value(TensorSpan inputs) const override {
    const Tensor& a = inputs[0];
    const Tensor& b = inputs[1];
    const Shape shape = a.shape().with(a.rank() - 1, b.shape().back());
    if (a.size() == 0 || b.size() == 0) return zeros(shape, a.dtype());
    const Index batch = b.shape().elements(0, b.rank() - 2);
    const Index k = a.shape().back();
    return emit(
        Matmul{},
        std::array{with_shape(a, {batch, a.size() / batch / k, k}), with_shape(b, {batch, k, shape.back()})},
        shape, a.dtype());
  }

  Tensor tangent(const Point& point, TensorSpan tangents) const override {
    return add_defined(tangents[0].defined() ? matmul(tangents[0], point.inputs[1]) : Tensor(),
                       tangents[1].defined() ? matmul(point.inputs[0], tangents[1]) : Tensor());
  }

  Tensors cotangents(const Point& point, const Tensor& cotangent,
                     const std::vector<bool>& wanted) const override {
    const Tensor& b = point.inputs[1];
    const auto as_rows = [&](const Tensor& x) {
      return b.rank() > 2 ? x : reshape(x, {x.shape().elements(0, x.rank() - 1), x.shape().back()});
    };
    Tensors results(2);
    if (wanted[1]) {
      const Tensor left = as_rows(point.inputs[0]);
      const Tensor right = as_rows(cotangent);
      // Laid out as b is, so that all the gradients of one stored matrix add up in step.
      const Shape& strides = untracked(b).body().layout.strides;
      const bool by_columns = strides[b.rank() - 2] == 1 && strides.back() > 1;
      results[1] = by_columns ? matrix_transpose(matmul(matrix_transpose(right), left))
                              : matmul(matrix_transpose(left), right);
    }
    if (wanted[0]) results[0] = matmul(cotangent, matrix_transpose(b));
    return results;
  }
};

}  // namespace

Tensor matmul(const Tensor& a, const Tensor& b) {
  if (a.rank() == 0 || b.rank() == 0) {
    throw Error(fmt::format("matmul: the shapes are {} and {}; use * for a scalar", to_string(a.shape()),
                            to_string(b.shape())));
  }
  if (a.shape().back() != b.size(b.rank() == 1 ? 0 : -2)) {
    throw Error(fmt::format("matmul: inner sizes differ, {} by {}; transpose one side", to_string(a.shape()),
                            to_string(b.shape())));
  }
  if (b.rank() == 1) return squeeze(matmul(a, expand_dims(b, 1)), -1);
  if (a.rank() == 1 && b.rank() > 2) return squeeze(matmul(expand_dims(a, 0), b), -2);

  const Dtype dtype = real_dtype(std::max(a.dtype(), b.dtype()));
  std::array operands{astype(a, dtype), astype(b, dtype)};
  if (b.rank() > 2) {
    const Shape batch =
        broadcast_shapes("matmul", a.shape().part(0, a.rank() - 2), b.shape().part(0, b.rank() - 2));
    for (Tensor& x : operands) x = broadcast_to(x, batch.followed_by(x.shape().part(x.rank() - 2)));
  }
  return apply_rule(MatmulRule(), operands);
}

Tensor vecdot(const Tensor& a, const Tensor& b) {
  if (a.rank() == 0 || b.rank() == 0 || a.size(-1) != b.size(-1)) {
    throw Error(fmt::format("vecdot: the last axes of {} and {} must have one size", to_string(a.shape()),
                            to_string(b.shape())));
  }
  return apply_composite("vecdot", {a, b}, [](const Tensors& x) { return sum(x[0] * x[1], -1); });
}

}  // namespace orrery
