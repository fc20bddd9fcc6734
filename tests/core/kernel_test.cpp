// The kernels against plain loops, Eigen and the C library.

#include <cmath>
#include <random>

#include <Eigen/Core>

#include <orrery/core.hpp>
#include <orrery/core/philox.hpp>

#include "check.hpp"

using namespace orrery;

namespace {

using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

Matrix to_matrix(const Tensor& x) {
  return Eigen::Map<const Matrix>(x.to_vector().data(), x.size(0), x.size(1));
}

Tensor from_matrix(const Matrix& x) { return tensor(x.data(), x.size(), {x.rows(), x.cols()}, float64); }

// Random values, stored by rows, by columns, or with gaps.
Tensor stored_as(int form, const Key& key, Index rows, Index columns, Dtype dtype) {
  if (form == 0) return random::normal(key, {rows, columns}, dtype);
  if (form == 1) return transpose(random::normal(key, {columns, rows}, dtype));
  return slice(flip(random::normal(key, {rows, 2 * columns}, dtype), 0), 1, 1, to_end, 2);
}

}  // namespace

BOOST_AUTO_TEST_CASE(products_and_their_epilogues_equal_eigens) {
  std::mt19937 engine(1);
  const std::vector<Index> sizes{1, 1, 2, 3, 7, 8, 15, 16, 17, 33, 48, 65, 130, 270};
  for (int trial = 0; trial < 300; ++trial) {
    const auto size = [&] { return sizes[engine() % sizes.size()]; };
    const Index m = trial % 25 == 6 ? 5 : size();
    const Index k = trial % 50 == 0 ? 1100 : trial % 25 == 6 ? 270 : size();
    const Index n = trial % 25 == 6 ? 270 : size();
    if (m * k * n > 400'000) continue;
    const Dtype dtype = trial % 2 == 0 ? float32 : float64;
    const Key key(trial);
    const Tensor a = stored_as(trial / 2 % 3, key.fold(0), m, k, dtype);
    const Tensor b = stored_as(trial / 6 % 3, key.fold(1), k, n, dtype);
    const Tensor bias = random::normal(key.fold(2), {1, n}, dtype);
    const Tensor factor = random::normal(key.fold(3), {m, 1}, dtype);
    const Tolerance tolerance{.absolute = static_cast<double>(k + 4) * (dtype == float32 ? 1e-6 : 2e-15)};
    BOOST_TEST_CONTEXT(m << " x " << k << " x " << n << ", trial " << trial) {
      const Matrix product = to_matrix(a).lazyProduct(to_matrix(b));
      BOOST_TEST(close(matmul(a, b), from_matrix(product), tolerance));

      const auto [hidden, scaled] = compile([&](const Tensor& x) {
        const Tensor h = relu(matmul(x, b) + bias);
        return std::pair(h, h * factor);
      })(a);
      const Matrix expected = (product + to_matrix(bias).replicate(m, 1)).cwiseMax(0);
      BOOST_TEST(close(hidden, from_matrix(expected), tolerance));
      BOOST_TEST(close(scaled, hidden * factor));
    }
  }
}

BOOST_AUTO_TEST_CASE(reductions_equal_plain_loops) {
  for (const Shape& shape :
       {Shape{3, 5, 7}, Shape{600, 3, 19}, Shape{2, 700, 1}, Shape{1, 130, 40}, Shape{9, 2, 2100}}) {
    for (const Dtype dtype : {float32, float64, int32}) {
      const Tensor x = astype(random::integers(Key(shape[0]), shape, -50, 50), dtype);
      const std::vector<double> values = x.to_vector();
      for (int mask = 1; mask < 8; ++mask) {
        Shape axes;
        Shape kept = shape;
        for (int axis = 0; axis < 3; ++axis) {
          if ((mask >> axis & 1) == 0) continue;
          axes.push_back(axis);
          kept[axis] = 1;
        }
        std::vector<double> sums(kept.elements());
        std::vector<double> highest(kept.elements(), -100);
        for (Index i = 0; i < shape.elements(); ++i) {
          const Index at =
              (i / shape[2] / shape[1] % kept[0] * kept[1] + i / shape[2] % kept[1]) * kept[2] + i % kept[2];
          sums[at] += values[i];
          highest[at] = std::max(highest[at], values[i]);
        }
        BOOST_TEST_CONTEXT(shape << " over " << axes << " in " << name_of(dtype)) {
          const auto both = [&](const Tensor& t) {
            return std::pair(sum(t, axes, keep_dims), -min(-t, axes, keep_dims));
          };
          for (const auto& [total, top] : {both(x), compile(both)(x), both(transpose(transpose(x) + 0))}) {
            BOOST_TEST(close(total, tensor(sums, kept)));
            BOOST_TEST(close(top, tensor(highest, kept)));
          }
        }
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(functions_equal_the_c_librarys_at_the_edges) {
  struct Pair {
    const char* name;
    Tensor (*ours)(const Tensor&);
    long double (*theirs)(long double);
  };
  // clang-format off
  const std::vector<Pair> functions{
      {"sqrt", sqrt, sqrtl}, {"exp", exp, expl}, {"exp2", exp2, exp2l}, {"expm1", expm1, expm1l}, {"log", log, logl},
      {"log2", log2, log2l}, {"log10", log10, log10l}, {"log1p", log1p, log1pl}, {"sin", sin, sinl}, {"cos", cos, cosl},
      {"tan", tan, tanl}, {"asin", asin, asinl}, {"acos", acos, acosl}, {"atan", atan, atanl}, {"sinh", sinh, sinhl},
      {"cosh", cosh, coshl}, {"tanh", tanh, tanhl}, {"asinh", asinh, asinhl}, {"acosh", acosh, acoshl},
      {"atanh", atanh, atanhl}, {"erf", erf, erfl}, {"erfc", erfc, erfcl}, {"lgamma", lgamma, lgammal},
      {"floor", floor, floorl}, {"ceil", ceil, ceill}, {"round", round, nearbyintl}, {"abs", abs, fabsl},
      {"sigmoid", sigmoid, [](long double x) { return 1 / (1 + expl(-x)); }},
      {"softplus", softplus, [](long double x) { return x > 100 ? x : log1pl(expl(x)); }}};
  // clang-format on
  std::vector<double> points{NAN};
  for (const double x :
       {0.0, 1e-30, 1e-5, 0.3, 0.5, 1.0, 1.5, 2.5, 9.0, 40.0, 88.5, 100.0, 709.5, 1e10, 1e30, HUGE_VAL}) {
    points.insert(points.end(), {x, -x});
  }
  for (const Dtype dtype : {float32, float64}) {
    const Tensor x = astype(tensor(points), dtype);
    const Tolerance tolerance = dtype == float32 ? Tolerance{5e-7, 2e-38} : Tolerance{1e-15, 3e-308};
    for (const Pair& function : functions) {
      std::vector<double> expected = x.to_vector();
      for (double& value : expected) value = static_cast<double>(function.theirs(value));
      BOOST_TEST_INFO(function.name << " in " << name_of(dtype));
      BOOST_TEST(close(function.ours(x), astype(tensor(expected), dtype), tolerance));
    }
  }
}

BOOST_AUTO_TEST_CASE(a_nan_survives_every_choice) {
  for (const Index length : {3, 40}) {
    for (const Index at : {Index{0}, length - 1}) {
      const Tensor x = where(arange(length) == at, NAN, astype(arange(length), float32));
      for (const Tensor& y :
           {relu(x), sign(x), maximum(x, 1), maximum(1, x), minimum(x, 1), minimum(1, x), clip(x, 0, 1)}) {
        BOOST_TEST(close(isnan(y), isnan(x)));
      }
      BOOST_TEST(std::isnan(max(x).item()));
      BOOST_TEST(std::isnan(min(x).item()));
      BOOST_TEST(argmax(x).item<Index>() == at);
    }
  }
}

BOOST_AUTO_TEST_CASE(philox_gives_the_published_vectors) {
  BOOST_TEST(philox(0, 0)[0] == 0xE169C58D6627E8D5);
  BOOST_TEST(philox(0, 0)[1] == 0x9B00DBD8BC57AC4C);
  const auto digits_of_pi = philox(0x299F31D0A4093822, 0x85A308D3243F6A88, 0x0370734413198A2E);
  BOOST_TEST(digits_of_pi[0] == 0x94FDCCEBD16CFE09);
  BOOST_TEST(digits_of_pi[1] == 0x24126EA15001E420);
}

BOOST_AUTO_TEST_CASE(vectorised_draws_follow_the_scalar_stream) {
  constexpr Index count = 70'001;
  std::vector<double> doubles;
  std::vector<double> floats;
  std::vector<bool> coins;
  for (Index i = 0; i < count; ++i) {
    doubles.push_back(unit_interval(philox(7, i / 2)[i % 2]));
    floats.push_back(static_cast<double>(philox(7, i / 4)[i / 2 % 2] >> (i % 2 * 32 + 8) & 0xFFFFFF) *
                     0x1p-24);
    coins.push_back((philox(7, i / 8)[i / 4 % 2] >> (i % 4 * 16) & 0xFFFF) < 0x4000);
  }
  BOOST_TEST(close(random::uniform(Key(7), {count}), tensor(doubles)));
  BOOST_TEST(close(random::uniform(Key(7), {count}, float32), tensor(floats)));
  BOOST_TEST(close(random::coarse_bernoulli(Key(7), {count}, 0.25), tensor(coins)));
}
