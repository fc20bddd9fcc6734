#pragma once

// An op together with its derivative. Rules are written in tensor ops, so they can be differentiated in turn.

#include <span>

#include <orrery/core/finite_check.hpp>

#include "tensor/body.hpp"

namespace orrery {

using TensorSpan = std::span<const Tensor>;

// The inputs and output of one use of an op. A rule that does not ask to keep them gets none.
struct Point {
  TensorSpan inputs;
  const Tensor& output;
};

class Rule : public std::enable_shared_from_this<Rule> {
 public:
  virtual ~Rule() = default;

  virtual std::string_view name() const = 0;
  virtual bool needs_point() const { return true; }
  // Linear in each of its two inputs.
  virtual bool is_bilinear() const { return false; }

  // No input is tracked, so this is never differentiated.
  virtual Tensor value(TensorSpan inputs) const = 0;

  // The output's tangent. Throughout, an undefined tensor stands for zero.
  virtual Tensor tangent(const Point& point, TensorSpan tangents) const = 0;

  // The inputs' cotangents; only those that are `wanted` need be defined. By default, the transpose of
  // `tangent`.
  virtual Tensors cotangents(const Point& point, const Tensor& cotangent,
                             const std::vector<bool>& wanted) const;
};

// The op's value, tracked by every derivative that tracks an input.
Tensor track(const std::shared_ptr<const Rule>& rule, TensorSpan inputs);

inline bool needs_rule(TensorSpan inputs) {
  return FiniteCheck::is_active() ||
         std::ranges::any_of(inputs, [](const Tensor& x) { return x.body().level != nullptr; });
}

template <class ConcreteRule>
Tensor apply_rule(ConcreteRule rule, TensorSpan inputs) {
  return needs_rule(inputs) ? track(std::make_shared<ConcreteRule>(std::move(rule)), inputs)
                            : rule.value(inputs);
}

// A linear op of one tensor is its own tangent, so its rule is its transpose: `transpose(cotangent,
// input_shape)`.
template <class Value, class Transpose>
Tensor apply_linear(std::string_view name, const Tensor& x, Value value, Transpose transpose) {
  if (!needs_rule({&x, 1})) return value(x);
  struct LinearRule final : Rule {
    LinearRule(std::string_view op, const Shape& shape, Value forward, Transpose backward)
        : op(op), input_shape(shape), forward(std::move(forward)), backward(std::move(backward)) {}

    std::string_view name() const override { return op; }
    bool needs_point() const override { return false; }
    Tensor value(TensorSpan inputs) const override { return forward(inputs[0]); }
    Tensor tangent(const Point& /*point*/, TensorSpan tangents) const override {
      return track(this->shared_from_this(), tangents);
    }
    Tensors cotangents(const Point& /*point*/, const Tensor& cotangent,
                       const std::vector<bool>& /*wanted*/) const override {
      return {backward(cotangent, input_shape)};
    }

    std::string_view op;
    Shape input_shape;
    Value forward;
    Transpose backward;
  };
  return track(std::make_shared<LinearRule>(name, x.shape(), std::move(value), std::move(transpose)),
               {&x, 1});
}

// The sum of two tensors, either of which may be an undefined zero.
Tensor add_defined(const Tensor& a, const Tensor& b);

// These call the rule, fused if the tensors are large, and under a `FiniteCheck` they check what it returns.
Tensor checked_value(const Rule& rule, TensorSpan inputs);
Tensor checked_tangent(const Rule& rule, const Point& point, TensorSpan tangents);
Tensors checked_cotangents(const Rule& rule, const Point& point, const Tensor& cotangent,
                           const std::vector<bool>& wanted);

}  // namespace orrery
