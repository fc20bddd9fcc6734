#pragma once

// Derivatives of each row of a batch in its own inputs, for a function that maps rows to rows: every tensor
// of the argument and of the result leads with the batch axis. They cost what one row's would, on the whole
// batch at once.
//
// That is only right if the rows do not interact, so the function is first traced and refused if any row's
// result could depend on another row. It therefore cannot read values. `jvp` and `vjp` are row-wise as they
// are.

#include <functional>

#include <orrery/core/autodiff.hpp>

namespace orrery {
namespace detail {

void require_independent_rows(const std::function<Tensors(const Tensors&)>& function, const Tensors& inputs);

template <class Transform>
constexpr auto checking_rows(Transform transform) {
  return [=](const auto& function, const auto& x) {
    require_independent_rows([&](const Tensors& at) { return tensors_of(function(with_tensors(x, at))); },
                             tensors_of(x));
    return transform(function, x);
  };
}

inline constexpr auto row_value_and_grad_at = checking_rows(value_and_grad_at<1>);
inline constexpr auto row_grad_at = checking_rows(grad_at<1>);

}  // namespace detail

// The function gives [rows] or [rows, 1].
template <std::size_t... chosen, class Function = UnaryFunction>
auto row_value_and_grad(Function function) {
  return detail::transformed<chosen...>(detail::row_value_and_grad_at, std::move(function));
}

template <std::size_t... chosen, class Function = UnaryFunction>
auto row_grad(Function function) {
  return detail::transformed<chosen...>(detail::row_grad_at, std::move(function));
}

// [rows, output..., input...]
template <std::size_t... chosen, class Function = UnaryFunction>
auto row_jacobian(Function function) {
  return detail::transformed<chosen...>(detail::checking_rows(detail::jacobian_at<1>), std::move(function));
}

// [rows, input..., input...]. For a tree, [rows, n, n] over each row's elements in the order of `ravel`.
template <std::size_t... chosen, class Function = UnaryFunction>
auto row_hessian(Function function) {
  return detail::transformed<chosen...>(detail::checking_rows(detail::hessian_at<1>), std::move(function));
}

template <class Function = UnaryFunction, class Tree>
Tree row_hvp(Function function, const Tree& x, const Tree& direction) {
  return jvp(row_grad(std::move(function)), x, direction).second;
}

}  // namespace orrery
