#include <numbers>

#include <fmt/format.h>

#include <orrery/core/custom_op.hpp>
#include <orrery/ml/nn/activations.hpp>

namespace orrery::nn {
namespace {

struct Named {
  std::string_view name;
  Activation function;
};

constexpr auto known = std::to_array<Named>({{"identity", identity},
                                             {"relu", relu},
                                             {"tanh", tanh},
                                             {"sigmoid", sigmoid},
                                             {"softplus", softplus},
                                             {"sin", sin},
                                             {"silu", silu},
                                             {"gelu", gelu},
                                             {"elu", elu},
                                             {"squareplus", squareplus}});

}  // namespace

Tensor identity(const Tensor& x) { return x; }

Tensor silu(const Tensor& x) { return x * sigmoid(x); }

Tensor gelu(const Tensor& x) { return 0.5 * x * erfc(x * (-1 / std::numbers::sqrt2)); }

// With a rule of its own, the slope needs only the result, which the next layer keeps anyway.
Tensor elu(const Tensor& x) {
  static const Elementwise op{
      .name = "elu",
      .value = [](const Tensor& t) { return relu(t) + expm1(minimum(t, 0)); },
      .slope = [](const Tensor& /*t*/, const Tensor& y) { return where(y > 0, 1, y + 1); },
  };
  return op(x);
}

// For negative x the sum cancels, so it is taken as 1 / squareplus(-x).
Tensor squareplus(const Tensor& x) {
  static const Elementwise op{
      .name = "squareplus",
      .value =
          [](const Tensor& t) {
            const Tensor outer = 0.5 * (abs(t) + sqrt(t * t + 4));
            return where(t < 0, 1 / outer, outer);
          },
      .slope = [](const Tensor& t, const Tensor& y) { return y / sqrt(t * t + 4); },
  };
  return op(x);
}

Activation activation_named(std::string_view name) {
  std::vector<std::string_view> names;
  for (const Named& entry : known) {
    if (entry.name == name) return entry.function;
    names.push_back(entry.name);
  }
  throw InputError(fmt::format("there is no activation '{}'; choose from {}", name, fmt::join(names, ", ")));
}

std::string_view name_of(Activation activation) {
  const auto* const found = std::ranges::find(known, activation, &Named::function);
  if (found == known.end()) {
    throw Error("this activation is not one of the library's, so it has no name to save; use save_weights");
  }
  return found->name;
}

}  // namespace orrery::nn
