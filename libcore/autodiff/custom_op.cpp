#include <fmt/core.h>

#include <orrery/core/autodiff.hpp>
#include <orrery/core/custom_op.hpp>
#include <orrery/core/kernel.hpp>
#include <orrery/core/ops.hpp>

#include "autodiff/composite.hpp"
#include "graph/emit.hpp"
#include "ops/promotion.hpp"

namespace orrery {
namespace {

[[noreturn]] void throw_no_rule(std::string_view name) {
  throw Error(
      fmt::format("{}: it has no derivative rule; give it one with Elementwise or CustomOp, or apply "
                  "stop_gradient to its inputs",
                  name));
}

template <class Function>
Tensor fused_value(const Function& function, TensorSpan inputs) {
  return fused([&](const Tensors& x) { return Tensors{function(x)}; }, {inputs.begin(), inputs.end()})[0];
}

// What a user's rule returned, in the shape and dtype of `like`.
Tensor conformed(std::string_view name, std::string_view what, const Tensor& given, const Tensor& like) {
  if (!broadcasts_to(given.shape(), like.shape())) {
    throw Error(fmt::format("{}: its {} has the shape {}, where {} is needed", name, what,
                            to_string(given.shape()), to_string(like.shape())));
  }
  return broadcast_to(astype(given, like.dtype()), like.shape());
}

struct ElementwiseRule final : Rule {
  explicit ElementwiseRule(Elementwise op) : op(std::move(op)) {}

  std::string_view name() const override { return op.name; }

  Tensor value(TensorSpan inputs) const override {
    return conformed(op.name, "value", fused_value([&](const Tensors& x) { return op.value(x[0]); }, inputs),
                     inputs[0]);
  }

  Tensor tangent(const Point& point, TensorSpan tangents) const override {
    if (!op.slope) throw_no_rule(op.name);
    return tangents[0] * conformed(op.name, "slope", op.slope(point.inputs[0], point.output), point.output);
  }

  Tensors cotangents(const Point& point, const Tensor& cotangent,
                     const std::vector<bool>& /*wanted*/) const override {
    return {tangent(point, {&cotangent, 1})};
  }

  Elementwise op;
};

struct CustomRule final : Rule {
  explicit CustomRule(CustomOp op) : op(std::move(op)) {}

  std::string_view name() const override { return op.name; }
  Tensor value(TensorSpan inputs) const override { return fused_value(op.value, inputs); }

  Tensor tangent(const Point& point, TensorSpan tangents) const override {
    if (!op.tangent) throw_no_rule(op.name);
    Tensors dx(tangents.begin(), tangents.end());
    for (std::size_t i = 0; i < dx.size(); ++i) {
      if (!dx[i].defined()) dx[i] = zeros_like(point.inputs[i]);
    }
    return conformed(op.name, "tangent",
                     op.tangent({point.inputs.begin(), point.inputs.end()}, point.output, dx), point.output);
  }

  CustomOp op;
};

struct CompositeRule final : Rule {
  CompositeRule(std::string_view op, Composite function) : op(op), function(std::move(function)) {}

  std::string_view name() const override { return op; }
  Tensor value(TensorSpan inputs) const override { return fused_value(function, inputs); }

  Tensor tangent(const Point& point, TensorSpan tangents) const override {
    Perturbation perturbation;
    Tensors x(point.inputs.begin(), point.inputs.end());
    for (std::size_t i = 0; i < x.size(); ++i) {
      if (tangents[i].defined()) x[i] = perturbation.seed(x[i], tangents[i]);
    }
    return perturbation.finish({function(x)}).tangents[0];
  }

  std::string_view op;
  Composite function;
};

struct KernelRule final : Rule {
  KernelRule(const Kernel& kernel, const Shape& shape, Dtype dtype)
      : kernel(std::make_shared<Kernel>(kernel)), shape(shape), dtype(dtype) {}

  std::string_view name() const override { return kernel->name; }

  Tensor value(TensorSpan inputs) const override {
    Tensors operands;
    for (const Tensor& x : inputs) operands.push_back(dense(x));
    return emit(Opaque{kernel}, operands, shape, dtype);
  }

  Tensor tangent(const Point& /*point*/, TensorSpan /*tangents*/) const override {
    throw_no_rule(kernel->name);
  }

  std::shared_ptr<const Kernel> kernel;
  Shape shape;
  Dtype dtype;
};

}  // namespace

Tensor Elementwise::operator()(const Tensor& x) const {
  const Tensor real = as_real(x);
  return track(std::make_shared<ElementwiseRule>(*this), {&real, 1});
}

Tensor CustomOp::operator()(const Tensors& x) const { return track(std::make_shared<CustomRule>(*this), x); }

Tensor apply_composite(std::string_view name, const Tensors& inputs, Composite function) {
  Tensors values;
  for (const Tensor& x : inputs) values.push_back(untracked(x));
  if (!is_worth_fusing(values) && !FiniteCheck::is_active()) return function(inputs);
  return apply_rule(CompositeRule(name, std::move(function)), inputs);
}

void HostArray::require_dtype(Dtype wanted) const {
  if (dtype != wanted) {
    throw Error(fmt::format("kernel: an array of {} was read as {}; convert the tensor with astype first",
                            name_of(dtype), name_of(wanted)));
  }
}

Tensor Kernel::operator()(const Tensors& inputs, const Shape& shape, Dtype dtype) const {
  require_valid_shape(name, shape);
  if (inputs.empty()) throw Error(fmt::format("{}: a kernel needs at least one input", name));
  for (const Tensor& x : inputs) {
    if (independent_rows && (x.rank() == 0 || shape.empty() || x.size(0) != shape[0])) {
      throw Error(
          fmt::format("{}: with independent rows, an input of shape {} must have the rows of the result, {}",
                      name, to_string(x.shape()), to_string(shape)));
    }
  }
  return apply_rule(KernelRule(*this, shape, dtype), inputs);
}

}  // namespace orrery
