// How rules are called: fused on large tensors, and watched for new NaNs and infinities on request.

#include <fmt/format.h>

#include <orrery/core/autodiff.hpp>
#include <orrery/core/ops.hpp>

#include "autodiff/rule.hpp"
#include "graph/fused.hpp"

namespace orrery {
namespace {

Tensors joined(const Point& point, TensorSpan more) {
  Tensors all(point.inputs.begin(), point.inputs.end());
  all.push_back(point.output);
  all.insert(all.end(), more.begin(), more.end());
  return all;
}

// Calls `derivative(point, linear)`, through one plan if the point is large.
template <class Derivative>
Tensors run(const Rule& rule, const Point& point, TensorSpan linear, Derivative derivative) {
  if (!rule.needs_point() || !(is_worth_fusing(point.inputs) || is_worth_fusing({&point.output, 1}))) {
    return derivative(point, linear);
  }
  const std::size_t count = point.inputs.size();
  return fused(
      [&](TensorSpan all) { return derivative({all.first(count), all[count]}, all.subspan(count + 1)); },
      joined(point, linear));
}

bool is_readable(const Tensor& x) {
  return x.defined() && is_floating(x.dtype()) && untracked(x).body().storage;
}

void require_no_new_faults(std::string_view what, const Rule& rule, TensorSpan sources,
                           std::size_t input_count, const Tensor& result) {
  if (!is_readable(result)) return;
  const FiniteCheck suspended(false);
  for (const bool nan : {true, false}) {
    const auto faults = [&](const Tensor& x) {
      return nan ? isnan(stop_gradient(x)) : !isfinite(stop_gradient(x));
    };
    const auto has_fault = [&](const Tensor& x) {
      return is_readable(x) && any(faults(x)).template item<bool>();
    };
    if (!has_fault(result) || std::ranges::any_of(sources, has_fault)) continue;

    const auto element = argmax(faults(result)).template item<Index>();
    std::vector<std::string> inputs;
    for (const Tensor& x : sources.first(input_count)) {
      const bool aligned = is_readable(x) && (x.shape() == result.shape() || x.size() == 1);
      inputs.push_back(
          aligned ? fmt::format("{}", select(flatten(stop_gradient(x)), 0, element % x.size()).item())
                  : fmt::format("{}{}", name_of(x.dtype()), to_string(x.shape())));
    }
    throw NotFiniteError(fmt::format("{}: {} is {} at element {} of {}, for the input{} {}", rule.name(),
                                     what, nan ? "NaN" : "infinite", element, to_string(result.shape()),
                                     inputs.size() == 1 ? "" : "s", fmt::join(inputs, ", ")));
  }
}

// The ops inside a rule are its own business: only what it returns is checked.
template <class Compute>
auto unchecked(Compute compute) {
  const FiniteCheck suspended(false);
  return compute();
}

}  // namespace

Tensor checked_value(const Rule& rule, TensorSpan inputs) {
  Tensor result = unchecked([&] { return rule.value(inputs); });
  if (result.body().level) {
    throw Error(
        fmt::format("{}: its value uses a tensor that is being differentiated but is not one of its inputs",
                    rule.name()));
  }
  if (FiniteCheck::is_active()) require_no_new_faults("the value", rule, inputs, inputs.size(), result);
  return result;
}

Tensor checked_tangent(const Rule& rule, const Point& point, TensorSpan tangents) {
  const auto derivative = [&](const Point& at, TensorSpan linear) {
    return Tensors{rule.tangent(at, linear)};
  };
  Tensor result = unchecked([&] { return run(rule, point, tangents, derivative)[0]; });
  if (FiniteCheck::is_active()) {
    require_no_new_faults("the forward derivative", rule, joined(point, tangents), point.inputs.size(),
                          result);
  }
  return result;
}

Tensors checked_cotangents(const Rule& rule, const Point& point, const Tensor& cotangent,
                           const std::vector<bool>& wanted) {
  const auto derivative = [&](const Point& at, TensorSpan linear) {
    return rule.cotangents(at, linear[0], wanted);
  };
  Tensors results = unchecked([&] { return run(rule, point, {&cotangent, 1}, derivative); });
  if (FiniteCheck::is_active()) {
    for (const Tensor& result : results) {
      require_no_new_faults("the backward derivative", rule, joined(point, {&cotangent, 1}),
                            point.inputs.size(), result);
    }
  }
  return results;
}

}  // namespace orrery
