#pragma once

#include <string_view>

#include <orrery/core/ops/elementwise.hpp>

namespace orrery::nn {

// Any function will do: these, the core's `relu`, `tanh`, `sigmoid`, `softplus` and `sin`, or your own.
using Activation = Tensor (*)(const Tensor&);

Tensor identity(const Tensor& x);
// x sigmoid(x)
Tensor silu(const Tensor& x);
// x times the normal distribution function, exactly.
Tensor gelu(const Tensor& x);
// x above zero and exp(x) - 1 below.
Tensor elu(const Tensor& x);
// (x + sqrt(x^2 + 4)) / 2: the shape of softplus with no exponential (Barron 2021).
Tensor squareplus(const Tensor& x);

// The names of the activations above, for options and model files. Both throw for any other.
Activation activation_named(std::string_view name);
std::string_view name_of(Activation activation);

}  // namespace orrery::nn
