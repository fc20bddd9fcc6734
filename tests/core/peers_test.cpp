// Our derivatives against two other libraries': a table made by PyTorch, and Ceres's Jets.

#include <ceres/jet.h>

#include <orrery/core.hpp>
#include <orrery/core/io/safetensors.hpp>

#include "check.hpp"
#include "selftest/catalogue.hpp"

using namespace orrery;

BOOST_AUTO_TEST_CASE(every_op_matches_pytorch) {
  const auto table = io::load_safetensors(ORRERY_TESTS "/core/fixtures/torch_ops.safetensors").tensors;
  for (const app::selftest::CatalogueEntry& entry : app::selftest::catalogue()) {
    const auto stored = [&](const char* what, std::size_t i) {
      return table.at(entry.name + what + std::to_string(i));
    };
    for (const Dtype dtype : {float64, float32}) {
      Tensors x;
      while (x.size() < entry.make_inputs.size()) {
        const Tensor input = stored(".input.", x.size());
        x.push_back(is_floating(input.dtype()) ? astype(input, dtype) : input);
      }
      const auto run = [&](const Tensors& at) {
        return entry.value_and_gradient(at, table.at(entry.name + ".weights"));
      };
      for (const Tensors& results : {run(x), compile(run)(x)}) {
        for (std::size_t i = 0, compared = 0; i < results.size(); ++i) {
          if (i > 0 && !is_floating(results[i].dtype())) continue;
          const Tensor expected = stored(".result.", compared++);
          // PyTorch's trigamma, which is digamma's gradient, has only nine digits.
          const double error = dtype == float32 ? 1e-5 : entry.name == "digamma" && i > 0 ? 1e-9 : 1e-13;
          BOOST_TEST_CONTEXT(entry.name << " in " << name_of(dtype) << ", result " << i) {
            BOOST_TEST(name_of(results[i].dtype()) ==
                       name_of(is_floating(expected.dtype()) ? dtype : expected.dtype()));
            BOOST_TEST(close(results[i], expected, {error, error / 10}));
          }
        }
      }
    }
  }
}

namespace {

// One formula for Jets and for tensors.
template <class T>
T tangle(const T& x, const T& y, const T& z) {
  const T radius = hypot(x, y);
  const T wave = sin(x * y) * exp(-z) + cos(z) / (1.0 + radius) + tan(0.3 * x);
  const T angles = atan2(y, x) * asin(0.4 * z) - acos(x / (radius + 1.0)) * atan(wave);
  const T growth = sinh(z) * log1p(radius) + cosh(y) * expm1(0.5 * x) - tanh(wave) * log(radius);
  return pow(radius, wave) * erf(angles) + sqrt(1.0 + growth * growth) * erfc(z) +
         abs(wave) * log10(radius) * exp2(y);
}

}  // namespace

BOOST_AUTO_TEST_CASE(composed_functions_match_ceres_jets_to_second_order) {
  using Inner = ceres::Jet<double, 3>;
  const auto ours = [](const Tensor& p) {
    return tangle(select(p, -1, 0), select(p, -1, 1), select(p, -1, 2));
  };
  const Tensor points = random::uniform(Key(0), {25, 3}, -2, 2);
  const auto [values, gradients] = row_value_and_grad(ours)(points);
  const Tensor hessians = compile(row_hessian(ours))(points);
  for (Index row = 0; row < points.size(0); ++row) {
    const std::vector<double> p = select(points, 0, row).to_vector();
    const auto jet_at = [&](int moved, double by) {
      const auto variable = [&](int i) { return Inner(p[i] + (i == moved ? by : 0), i); };
      return tangle(variable(0), variable(1), variable(2));
    };
    const auto slopes = [](const Inner& jet) { return tensor({jet.v[0], jet.v[1], jet.v[2]}); };
    BOOST_TEST(close(select(values, 0, row), jet_at(0, 0).a, {1e-13, 1e-13}));
    BOOST_TEST(close(select(gradients, 0, row), slopes(jet_at(0, 0)), {1e-12, 1e-12}));
    // Second derivatives from differences of the Jets' exact first ones.
    for (int i = 0; i < 3; ++i) {
      const Tensor column = (slopes(jet_at(i, 1e-6)) - slopes(jet_at(i, -1e-6))) / 2e-6;
      BOOST_TEST(close(select(select(hessians, 0, row), 0, i), column, {1e-6, 1e-6}));
    }
  }
}
