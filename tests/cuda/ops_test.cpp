// Every op and primitive on the GPU against the CPU.

#include <limits>

#include <orrery/core/philox.hpp>
#include <orrery/core/random_rows.hpp>

#include "core/random_program.hpp"
#include "cuda/support.hpp"
#include "selftest/catalogue.hpp"

using namespace orrery;
using namespace orrery::testing;
using app::selftest::CatalogueEntry;

namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

double rounding_of(Dtype dtype) { return dtype == float32 ? 2e-5 : 1e-12; }

Tensor noise(const Shape& shape, Dtype dtype = float64) {
  return random::uniform(Key(shape.elements()), shape, -1, 1, dtype);
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(ops, Gpu)

// One program, so that its kernels are compiled together. A side of 37 fills no block, and needs teams.
BOOST_AUTO_TEST_CASE(every_op_and_its_gradient_when_compiled) {
  const std::vector<CatalogueEntry> entries = app::selftest::catalogue();
  for (const Dtype dtype : {float32, float64}) {
    std::vector<Tensors> inputs;
    Tensors weights;
    for (const CatalogueEntry& entry : entries) {
      inputs.push_back(entry.inputs(Key(1), 37, dtype));
      weights.push_back(app::selftest::weights_like(entry.function(inputs.back())));
    }
    const auto all_ops = [&](std::vector<Tensors> x) {
      for (std::size_t i = 0; i < x.size(); ++i) x[i] = entries[i].value_and_gradient(x[i], weights[i]);
      return x;
    };
    const std::vector<Tensors> expected = all_ops(inputs);
    const std::vector<Tensors> actual = compile(all_ops)(on_gpu(inputs));
    BOOST_TEST((device_of(actual) == Device::cuda));
    for (std::size_t i = 0; i < entries.size(); ++i) {
      BOOST_TEST_INFO(entries[i].name << " in " << name_of(dtype));
      BOOST_TEST(all_close(actual[i], expected[i], rounding_of(dtype)));
    }
  }
}

// Each eager kernel is compiled alone, so this takes one op for each primitive. `selftest` takes them all.
BOOST_AUTO_TEST_CASE(every_primitive_when_eager) {
  const std::vector<std::string> names{"exp",    "add_row",       "scale", "where",       "sum_0",
                                       "argmax", "cumsum_0",      "pad",   "take_0",      "scatter_add_1",
                                       "matvec", "searchsorted",  "solve", "solve_upper", "cholesky_batched",
                                       "logdet", "matmul_batched"};
  std::size_t found = 0;
  for (const CatalogueEntry& entry : app::selftest::catalogue()) {
    if (std::ranges::find(names, entry.name) == names.end()) continue;
    const Dtype dtype = ++found % 2 == 0 ? float32 : float64;
    const Tensors x = entry.inputs(Key(2), 19, dtype);
    const Tensor result = entry.function(on_gpu(x));
    BOOST_TEST_INFO(entry.name);
    BOOST_TEST(all_close({result}, {entry.function(x)}, rounding_of(dtype)));
    BOOST_TEST((result.device() == Device::cuda));
  }
  BOOST_TEST(found == names.size());
}

BOOST_AUTO_TEST_CASE(long_folds_in_every_direction) {
  const auto folds = [](const Tensors& x) {
    Tensors results{matmul(transpose(x[1]), x[1]), matmul(x[0], x[0]), sum(x[0] > 0), all(x[0] > -2)};
    for (const Tensor& y : x) {
      for (int axis = 0; axis < y.rank(); ++axis)
        results.insert(results.end(), {sum(y, axis), min(flip(y, axis), axis), argmax(round(3 * y), axis)});
    }
    return results;
  };
  BOOST_TEST(compiled_agrees(
      folds, {noise({40'001}), noise({2500, 9}), noise({2, 17'000}), noise({3, 70, 11})}, 1e-12));
}

BOOST_AUTO_TEST_CASE(edge_values_are_the_cpus) {
  const Tensor edges =
      tensor({-infinity, -1e30, -3e9, -2.5, -0.0, 0.0, 0.5, 2.5, 800.0, 3e9, infinity, not_a_number});
  const Tensor integers =
      tensor<Index>({std::numeric_limits<Index>::min(), -7, -1, 0, 3, std::numeric_limits<Index>::max()});
  const auto cases = [](const Tensors& x) {
    const Tensor column = expand_dims(x[0], 1);
    const Tensor whole = expand_dims(x[1], 1);
    return Tensors{1 / -x[0],
                   sign(x[0]),
                   relu(x[0]),
                   round(x[0]),
                   maximum(x[0], column),
                   minimum(x[0], column),
                   astype(x[0], int32),
                   astype(x[0], int64),
                   astype(x[0], boolean),
                   max(x[0]),
                   argmin(x[0]),
                   searchsorted(x[0], x[0]),
                   searchsorted(x[0], x[0], Side::right),
                   x[1] + whole,
                   x[1] * whole,
                   mod(x[1], whole),
                   abs(x[1]),
                   -astype(x[1], int32),
                   cumsum(x[1], 0),
                   cholesky(x[2]),
                   slogdet(x[2] * 0).log_abs,
                   solve(x[2], x[2]),
                   sum(slice(x[0], 0, 0, 0)) + x[0]};
  };
  BOOST_TEST(compiled_agrees(cases, {edges, integers, tensor({{0.0, 2.0}, {2.0, 1.0}})}, 0));
}

BOOST_AUTO_TEST_CASE(factorisations_pivot) {
  const auto cases = [](const Tensors& x) {
    return Tensors{solve(x[0], x[1]), slogdet(x[0]).sign, slogdet(x[0]).log_abs, inv(x[2]), cholesky(x[0])};
  };
  BOOST_TEST(compiled_agrees(cases, {noise({3, 41, 41}), noise({3, 41, 50}), noise({300, 3, 3})}, 1e-9));
}

BOOST_AUTO_TEST_CASE(joins_of_many_pieces_and_large_scatters) {
  const auto cases = [](const Tensors& x) {
    Tensors pieces;
    for (Index i = 0; i < 270; ++i) pieces.push_back(slice(x[0], 1, i % 7, i % 7 + 1 + i % 2));
    return Tensors{concatenate(pieces, 1), scatter_add(zeros({90, 1000}), x[1], x[2], 0)};
  };
  BOOST_TEST(compiled_agrees(
      cases, {noise({3, 9}), random::integers(Key(0), {20, 1000}, -90, 90), noise({20, 1000})}, 0));
}

BOOST_AUTO_TEST_CASE(random_numbers_are_the_cpus_bit_for_bit) {
  const auto draw = [](const Key& key) {
    const Key own = key.fold("purpose").fold(7);
    return Tensors{random::uniform(own, {1001}, float32), random::uniform(own, {1001}),
                   random::coarse_bernoulli(own, {1001}, 0.3), random::integers(own, {1001}, -5, 90)};
  };
  BOOST_TEST(all_close(compile(draw)(on_gpu(Key(5))), draw(Key(5)), 0));
  const random::RowsOfBatch last_rows(3, 1001);
  BOOST_TEST(close(compile(draw)(on_gpu(Key(5)))[1],
                   slice(random::uniform(Key(5).fold("purpose").fold(7), {1004}), 0, 3, 1004),
                   {.relative = 0}));
  BOOST_TEST(close(random::permutation(on_gpu(Key(5)), 99), random::permutation(Key(5), 99)));
}

BOOST_AUTO_TEST_CASE(indices_past_32_bits) {
  constexpr Index step = (Index{1} << 30) + 1;
  // Only the elements that are read are drawn.
  const Tensor drawn = compile([](const Key& key) {
    return contiguous(slice(random::uniform(key, {8 * step}), 0, 0, to_end, step));
  })(on_gpu(Key(3)));
  std::vector<double> expected(8);
  for (Index i = 0; i < 8; ++i) expected[i] = unit_interval(philox(3, i * step / 2)[i % 2]);
  BOOST_TEST(close(drawn, tensor(expected)));

  const cuda::Kernel marks{"void run(std::int64_t i, bool* x) { x[i * ((1LL << 30) + 1)] = i % 3 == 1; }"};
  const Tensor spaced = slice(marks(5, {}, {4 * step + 1}, boolean), 0, 0, to_end, step);
  BOOST_TEST(close(flip(spaced, 0), tensor({true, false, false, true, false})));
}

// The stand-in multiplies by cuBLAS's column-major definition, and checks its rules for leading dimensions.
BOOST_AUTO_TEST_CASE(products_of_every_layout_through_cublas) {
  cuda::set_settings({.largest_fused_product = 0});
  const auto layouts = [](Index batch, Index rows, Index columns, Dtype dtype) {
    const Tensor x = on_gpu(noise({batch + 1, rows + 2, 2 * columns + 1}, dtype));
    const Tensor part = slice(slice(x, 0, 1), 1, 2);
    const Tensor padded = slice(part, 2, 1, columns + 1);
    return Tensors{on_gpu(noise({batch, rows, columns}, dtype)),
                   matrix_transpose(on_gpu(noise({batch, columns, rows}, dtype))),
                   padded,
                   matrix_transpose(slice(on_gpu(noise({batch, columns, rows + 3}, dtype)), 2, 3)),
                   broadcast_to(slice(padded, 0, 0, 1), padded.shape()),
                   flip(slice(part, 2, 1, to_end, 2), 0),
                   broadcast_to(slice(padded, 1, 0, 1), padded.shape())};
  };
  const long before = meters != nullptr ? meters->products : 0;
  long products = 0;
  for (const auto& [batch, m, k, n] :
       {std::array<Index, 4>{1, 5, 3, 4}, {3, 5, 3, 4}, {1, 1, 6, 4}, {3, 5, 6, 1}, {3, 5, 1, 4}}) {
    const Dtype dtype = k == 3 ? float64 : float32;
    std::vector<std::pair<Tensor, Tensor>> pairs;
    for (const Tensor& a : layouts(batch, m, k, dtype)) {
      for (const Tensor& b : layouts(batch, k, n, dtype)) pairs.emplace_back(a, b);
    }
    for (const auto& [a, b] : pairs) {
      BOOST_TEST_INFO("pair " << products++ % 49 << " of " << a.shape() << " by " << b.shape());
      BOOST_TEST(
          all_close({matmul(a, b)}, {matmul(to(a, Device::cpu), to(b, Device::cpu))}, rounding_of(dtype)));
    }
  }
  if (meters == nullptr) return;
  BOOST_TEST(meters->products - before == products);
  BOOST_TEST(meters->tf32_products == 0);
  cuda::set_settings({.tf32 = true, .largest_fused_product = 0});
  for (const Dtype dtype : {float32, float64}) matmul(on_gpu(noise({3, 3}, dtype)), noise({3, 3}, dtype));
  BOOST_TEST(meters->tf32_products == 1);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(random_graphs, Gpu)

// ORRERY_GRAPHS sets how many to try, and ORRERY_FIRST_GRAPH the first seed. Several make one program, in
// which they compete for memory. One in ORRERY_EAGER_EVERY also runs op by op.
BOOST_AUTO_TEST_CASE(random_graphs_agree_with_the_cpu) {
  constexpr std::uint64_t together = 16;
  const std::uint64_t start = setting("ORRERY_FIRST_GRAPH", 0);
  for (std::uint64_t first = start; first < start + setting("ORRERY_GRAPHS", 32); first += together) {
    cuda::set_settings(first / together % 2 == 0 ? cuda::Settings{}
                                                 : cuda::Settings{.largest_fused_product = 0});
    std::vector<RandomProgram> programs;
    std::vector<Tensors> inputs;
    for (std::uint64_t seed = first; seed < first + together; ++seed)
      inputs.push_back(programs.emplace_back(seed).inputs());
    const auto all_steps = [&](std::vector<Tensors> x) {
      for (std::size_t i = 0; i < x.size(); ++i) x[i] = programs[i].outcome(x[i]);
      return x;
    };
    const std::vector<Tensors> expected = all_steps(inputs);
    const auto check = [&](std::size_t graph, const Tensors& results, const char* how) {
      for (std::size_t i = 0; i < results.size(); ++i) {
        BOOST_TEST_INFO("seed " << first + graph << ", result " << i << ", " << how);
        BOOST_TEST_REQUIRE(programs[graph].agrees(inputs[graph], i, results[i], expected[graph][i]));
      }
    };
    const auto compiled = compile(all_steps);
    const std::vector<Tensors> there = on_gpu(inputs);
    for (const char* how : {"launched", "replayed", "replayed again"}) {
      const std::vector<Tensors> results = compiled(there);
      for (std::size_t graph = 0; graph < together; ++graph) check(graph, results[graph], how);
    }
    for (std::size_t graph = 0; graph < together; ++graph) {
      if ((first + graph + 1) % setting("ORRERY_EAGER_EVERY", 31) == 0)
        check(graph, programs[graph].outcome(there[graph]), "eager");
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()
