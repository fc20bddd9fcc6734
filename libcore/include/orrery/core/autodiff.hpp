#pragma once

// Derivatives of functions of trees (<orrery/core/tree.hpp>). They nest freely, and work inside and around
// `compile`.
//
// The function-valued transforms differentiate in the first argument and pass the others on. `grad<1>(f)`
// chooses another argument, and `grad<0, 2>(f)` gives a tuple.

#include <orrery/core/tape.hpp>
#include <orrery/core/tree.hpp>

namespace orrery {

// Lets `grad(sin)` pick our overload rather than the C library's.
using UnaryFunction = Tensor (*)(const Tensor&);

namespace detail {

// Throughout, `leading` is the number of batch axes that come first: 1 for the row-wise forms, and otherwise
// 0.

// A cotangent of 1 for the first output, which must be one real number, and of zero for the others.
Tensors unit_cotangent(const Tensors& outputs, int leading);
// Throws unless at least one of these tensors can carry a derivative.
void require_differentiable(const Tensors& inputs);
// For each watched tensor and each output, in that order of nesting, a block of shape [output..., input...].
Tensors jacobian_blocks(const Tape& tape, const Tensors& inputs, const Tensors& outputs, int leading);

// Runs `function(x)` on the tape.
template <class Function, class Tree>
auto record(Tape& tape, const Function& function, const Tree& x) {
  require_differentiable(tensors_of(x));
  auto y = function(map_tensors(x, [&](const Tensor& leaf) { return tape.watch(leaf); }));
  return with_tensors(y, tape.finish(tensors_of(y)));
}

// Calls `transform(g, x)`, where x is the chosen argument (or a tuple of them) and g is `function` of x
// alone.
template <std::size_t... chosen, class Transform, class Function, class... Arguments>
auto in_arguments(Transform transform, const Function& function, const Arguments&... arguments) {
  const std::tuple<const Arguments&...> all(arguments...);
  if constexpr (sizeof...(chosen) == 0) {
    return in_arguments<0>(transform, function, arguments...);
  } else if constexpr (sizeof...(chosen) == 1) {
    constexpr std::size_t which = (chosen + ...);
    const auto of_one = [&](const auto& x) {
      return [&]<std::size_t... i>(std::index_sequence<i...>) {
        return function(std::get < i == which ? 0 : 1 > (std::tie(x, std::get<i>(all)))...);
      }(std::index_sequence_for<Arguments...>{});
    };
    return transform(of_one, std::get<which>(all));
  } else {
    const auto of_several = [&](const auto& xs) {
      std::tuple<Arguments...> copies = all;
      std::tie(std::get<chosen>(copies)...) = xs;
      return std::apply(function, copies);
    };
    return transform(of_several, std::tuple(std::get<chosen>(all)...));
  }
}

template <std::size_t... chosen, class Transform, class Function>
auto transformed(Transform transform, Function function) {
  return [=](const auto&... arguments) { return in_arguments<chosen...>(transform, function, arguments...); };
}

template <int leading>
inline constexpr auto value_and_grad_at = [](const auto& function, const auto& x) {
  Tape tape;
  auto value = record(tape, function, x);
  return std::pair(value,
                   with_tensors(x, std::move(tape).pull_back(unit_cotangent(tensors_of(value), leading))));
};

template <int leading>
inline constexpr auto grad_at =
    [](const auto& function, const auto& x) { return value_and_grad_at<leading>(function, x).second; };

template <int leading>
inline constexpr auto jacobian_at = []<class Tree>(const auto& function, const Tree& x) {
  Tape tape;
  auto y = record(tape, function, x);
  const Tensors blocks = jacobian_blocks(tape, tensors_of(x), tensors_of(y), leading);
  if constexpr (std::same_as<Tree, Tensor>) {
    return with_tensors(y, blocks);
  } else {
    static_assert(std::same_as<decltype(y), Tensor>,
                  "jacobian: either the argument or the result must be one tensor; use ravel");
    return with_tensors(x, blocks);
  }
};

template <int leading>
inline constexpr auto hessian_at = []<class Tree>(const auto& function, const Tree& x) {
  if constexpr (std::same_as<Tree, Tensor>) {
    return jacobian_at<leading>([&](const Tensor& at) { return grad_at<leading>(function, at); }, x);
  } else {
    return jacobian_at<leading>(
        [&](const Tensor& at) { return ravel(grad_at<leading>(function, unravel(x, at, leading)), leading); },
        ravel(x, leading));
  }
};

}  // namespace detail

// The pair (f(x), df/dx). The result of `function` is one real number, or a tree whose first tensor is that
// number and whose others just come along. The gradient has the structure of x.
template <std::size_t... chosen, class Function = UnaryFunction>
auto value_and_grad(Function function) {
  return detail::transformed<chosen...>(detail::value_and_grad_at<0>, std::move(function));
}

template <std::size_t... chosen, class Function = UnaryFunction>
auto grad(Function function) {
  return detail::transformed<chosen...>(detail::grad_at<0>, std::move(function));
}

// Tensors of shape [output..., input...], in the structure of whichever of the argument and the result is a
// tree. Takes one sweep for each input or for each output element, whichever are fewer.
template <std::size_t... chosen, class Function = UnaryFunction>
auto jacobian(Function function) {
  return detail::transformed<chosen...>(detail::jacobian_at<0>, std::move(function));
}

// Shape [input..., input...] for a tensor. For a tree, the matrix over its elements in the order of `ravel`.
template <std::size_t... chosen, class Function = UnaryFunction>
auto hessian(Function function) {
  return detail::transformed<chosen...>(detail::hessian_at<0>, std::move(function));
}

// The pair (f(x), J tangent), in forward mode. For several arguments, make x a tuple.
template <class Function = Tensor(const Tensor&), class Tree>
auto jvp(const Function& function, const Tree& x, const Tree& tangent) {
  Tensors inputs = tensors_of(x);
  const Tensors tangents = tensors_of(tangent);
  require_tensor_count(inputs.size(), tangents.size());
  detail::require_differentiable(inputs);
  Perturbation perturbation;
  for (std::size_t i = 0; i < inputs.size(); ++i) inputs[i] = perturbation.seed(inputs[i], tangents[i]);
  const auto y = function(with_tensors(x, inputs));
  const Perturbation::Result result = perturbation.finish(tensors_of(y));
  return std::pair(with_tensors(y, result.values), with_tensors(y, result.tangents));
}

// The pair (f(x), pull_back), where `pull_back(cotangent)` is cotangent' J and can be called many times.
template <class Function = Tensor(const Tensor&), class Tree>
auto vjp(const Function& function, const Tree& x) {
  const auto tape = std::make_shared<Tape>();
  auto y = detail::record(*tape, function, x);
  return std::pair(y, [tape, x](const decltype(y)& cotangent) {
    return with_tensors(x, tape->pull_back(tensors_of(cotangent)));
  });
}

// The pair (f(x), push_forward), where `push_forward(tangent)` is J tangent and can be called many times.
template <class Function = Tensor(const Tensor&), class Tree>
auto linearize(const Function& function, const Tree& x) {
  const auto tape = std::make_shared<Tape>();
  auto y = detail::record(*tape, function, x);
  return std::pair(
      y, [tape, y](const Tree& tangent) { return with_tensors(y, tape->push_forward(tensors_of(tangent))); });
}

// The Hessian of `function` at x, times `direction`, without forming the Hessian.
template <class Function = UnaryFunction, class Tree>
Tree hvp(Function function, const Tree& x, const Tree& direction) {
  return jvp(grad(std::move(function)), x, direction).second;
}

// The same value, which no derivative sees through.
Tensor stop_gradient(const Tensor& x);

template <class Tree>
Tree stop_gradient(const Tree& tree) {
  return map_tensors(tree, [](const Tensor& leaf) { return stop_gradient(leaf); });
}

}  // namespace orrery
