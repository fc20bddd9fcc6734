// Fused elementwise chains against the same ops one at a time, and our own exponentials against long doubles.

#include <cmath>
#include <random>

#include <orrery/core.hpp>

#include "check.hpp"

using namespace orrery;

namespace {

// A view of this shape: dense, a slice, or a broadcast along either axis or both. A few values are special.
Tensor operand(std::mt19937& engine, Index rows, Index columns, Dtype dtype) {
  const Key key(engine());
  const Tensor specials = astype(tensor({0.0, -0.0, 1.0, 0.5, HUGE_VAL, -HUGE_VAL, std::nan("")}), dtype);
  const Shape shape{rows, columns + 3};
  const Tensor values = where(random::uniform(key.fold(0), shape) < 0.02,
                              take(specials, random::integers(key.fold(1), shape, 0, specials.size())),
                              2 * random::normal(key.fold(2), shape, dtype));
  const Tensor x = engine() % 5 == 0 ? values > 0 : values;
  const auto form = engine() % 6;
  if (form < 2) return contiguous(slice(x, 1, 0, columns));
  return slice(slice(x, 0, 0, form == 2 || form == 5 ? 1 : rows), 1, 0,
               form == 3 || form == 5 ? 1 : columns + 3);
}

// Results are taken from all over, so long chains run out of registers.
Tensors random_chain(std::uint32_t seed, Tensors pool, Index columns, Dtype dtype) {
  std::mt19937 engine(seed);
  for (Tensor& x : pool) x = x.size(1) > columns ? slice(x, 1, 2, columns + 2) : x;
  const auto any = [&] { return pool[engine() % pool.size()]; };
  const auto real = [&] { return astype(any(), dtype); };
  for (auto ops = 2 + engine() % (seed % 4 == 0 ? 150 : 12); ops > 0; --ops) {
    const Tensor a = real();
    const Tensor b = real();
    const Tensor mask = any().dtype() == boolean ? a != b : astype(any(), boolean);
    // A plan flushes denormals to zero, and an eager op keeps them.
    const Tensor mild = clip(a, -8, 8);
    const std::array choices{a + b,
                             a - b,
                             mild * b,
                             a / (abs(mild) + 0.5),
                             -a,
                             sign(a),
                             floor(a),
                             ceil(a),
                             round(a),
                             relu(a),
                             sqrt(abs(a)),
                             exp(mild),
                             expm1(mild),
                             sigmoid(-mild),
                             softplus(mild),
                             maximum(a, b),
                             a < b,
                             a >= b,
                             a == b,
                             minimum(a, b),
                             sin(mild),
                             tanh(a),
                             mask && a > 0,
                             where(mask, a, b),
                             where(a < b, b, a),
                             where(a < b, a, b)};
    pool.push_back(choices[engine() % choices.size()]);
  }
  Tensor total = real();
  for (std::size_t i = pool.size(); i-- > pool.size() / 2;)
    total = where(isfinite(total), total, 0) + pool[i];
  return {total, pool.back(), any()};
}

}  // namespace

BOOST_AUTO_TEST_CASE(a_chain_gives_the_bits_of_its_ops) {
  const std::vector<Index> sizes{1, 2, 3, 7, 8, 15, 16, 17, 32, 50, 64, 131, 1100};
  for (std::uint32_t seed = 0; seed < 400; ++seed) {
    std::mt19937 engine(seed);
    const Index columns = sizes[engine() % sizes.size()];
    const Index rows = std::min(sizes[engine() % sizes.size()], 4000 / columns);
    const Dtype dtype = engine() % 2 == 0 ? float32 : float64;
    Tensors inputs(5);
    for (Tensor& x : inputs) x = operand(engine, rows, columns, dtype);
    const auto chain = [&](const Tensors& x) { return random_chain(seed, x, columns, dtype); };
    const Tensors expected = chain(inputs);
    const Tensors found = compile(chain)(inputs);
    for (std::size_t i = 0; i < found.size(); ++i) {
      BOOST_TEST_CONTEXT("seed " << seed << ", result " << i) {
        BOOST_TEST_REQUIRE(close(found[i], expected[i], {0, 0}));
        BOOST_TEST_REQUIRE(close(1 / found[i], 1 / expected[i], {0, 0}));  // tells 0 from -0
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(exponentials_are_right_to_the_last_places) {
  struct Function {
    const char* name;
    Tensor (*ours)(const Tensor&);
    long double (*exact)(long double);
    double places;
  };
  const std::vector<Function> functions{
      {"exp", exp, expl, 1.2},
      {"expm1", expm1, expm1l, 2},
      {"tanh", tanh, tanhl, 3},
      {"sigmoid", sigmoid, [](long double x) { return 1 / (1 + expl(-x)); }, 3},
      {"softplus", softplus, [](long double x) { return log1pl(expl(x)); }, 3.5}};
  const auto sweep = [&]<class T>(T) {
    using Limits = std::numeric_limits<T>;
    const Tensor spread = random::uniform(Key(0), {20'000}, -1, 1);
    // Up to overflow, and down through the denormals.
    const double highest = std::log(Limits::max()) - 1e-3;
    const Tensor x =
        astype(concatenate({spread, 12 * spread, minimum(1.2 * highest * spread, highest), pow(spread, 31)}),
               dtype_of<T>);
    const std::vector<double> points = x.to_vector();
    for (const auto& [name, ours, exact, places] : functions) {
      const std::vector<double> found = ours(x).to_vector();
      long double worst = 0;
      for (std::size_t i = 0; i < points.size(); ++i) {
        const long double truth = exact(points[i]);
        const T size = std::abs(static_cast<T>(truth));
        const long double error = std::abs(found[i] - truth) / (std::nextafter(size, Limits::max()) - size);
        worst = error <= worst ? worst : std::isnan(error) ? HUGE_VALL : error;
      }
      BOOST_TEST(worst <= places,
                 name << " in " << name_of(x.dtype()) << " is out by " << worst << " places");
    }
  };
  sweep(float{});
  sweep(double{});
}
