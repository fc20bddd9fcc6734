#pragma once

// New ops, each in one place and with nothing to register. Most need no more than a function made of other
// ops. These attach a derivative rule, for when the automatic one is unstable or slow, or the value is a
// `Kernel`.
//
// `value` is never differentiated. The rule is, so that it serves forward mode, reverse mode and every higher
// order. Both must get every tensor that they use as an argument.

#include <functional>
#include <string>

#include <orrery/core/tensor.hpp>

namespace orrery {

// y = f(x), element by element.
struct Elementwise {
  std::string name;
  std::function<Tensor(const Tensor& x)> value;
  // dy/dx. It may use y, and the op itself.
  std::function<Tensor(const Tensor& x, const Tensor& y)> slope;

  Tensor operator()(const Tensor& x) const;
};

// y = f(x[0], x[1], ...), of any shapes.
struct CustomOp {
  std::string name;
  std::function<Tensor(const Tensors& x)> value;
  // The change in y for changes dx in the inputs. It must be linear in dx: reverse mode is its transpose.
  std::function<Tensor(const Tensors& x, const Tensor& y, const Tensors& dx)> tangent;

  Tensor operator()(const Tensors& x) const;
};

}  // namespace orrery
