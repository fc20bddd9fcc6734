#include "selftest/catalogue.hpp"

#include <fnmatch.h>

#include <orrery/core.hpp>

namespace orrery::app::selftest {
namespace {

using Entries = std::vector<CatalogueEntry>;
using X = const Tensors&;

MakeInput between(double low, double high) {
  return [=](const Key& key, Index side) { return random::uniform(key, {side, side}, low, high); };
}

// Either sign, clear of the kinks at zero.
Tensor reals(const Key& key, Index side) {
  const Tensor x = random::uniform(key, {side, side}, -2, 2);
  return x + 0.1 * sign(x);
}

Tensor row(const Key& key, Index side) { return select(reals(key, side), 0, 0); }
Tensor flags(const Key& key, Index side) { return random::bernoulli(key, {side, side}, 0.5); }
Tensor positions(const Key& key, Index side) { return random::integers(key, {side, side}, 0, side); }
Tensor row_numbers(const Key& key, Index side) { return random::integers(key, {side}, 0, side); }
Tensor edges(const Key& /*key*/, Index side) { return linspace(-2, 2, side); }

// Matrices of a size, or if that is 0, one of the whole side. `diagonal` times the size is added to the
// diagonal.
MakeInput matrices(Index size, double diagonal) {
  return [=](const Key& key, Index side) {
    const Index n = size > 0 ? size : side;
    const Shape shape = size > 0 ? Shape{std::max<Index>(2, side * side / (n * n)), n, n} : Shape{n, n};
    return random::uniform(key, shape, -1, 1) + diagonal * static_cast<double>(n) * eye(n);
  };
}

Entries functions_of_one() {
  Entries entries;
  const auto add = [&](const char* name, const MakeInput& input, UnaryFunction function) {
    entries.push_back({name, {input}, [=](X x) { return function(x[0]); }});
  };
  const MakeInput positive = between(0.2, 4);
  const MakeInput inside = between(-0.9, 0.9);
  add("negate", reals, operator-);
  add("abs", reals, abs);
  add("sign", reals, sign);
  add("floor", reals, floor);
  add("ceil", reals, ceil);
  add("round", reals, round);
  add("square", reals, square);
  add("sqrt", positive, sqrt);
  add("reciprocal", reals, reciprocal);
  add("exp", reals, exp);
  add("exp2", reals, exp2);
  add("expm1", reals, expm1);
  add("log", positive, log);
  add("log2", positive, log2);
  add("log10", positive, log10);
  add("log1p", inside, log1p);
  add("sin", reals, sin);
  add("cos", reals, cos);
  add("tan", inside, tan);
  add("asin", inside, asin);
  add("acos", inside, acos);
  add("atan", reals, atan);
  add("sinh", reals, sinh);
  add("cosh", reals, cosh);
  add("tanh", reals, tanh);
  add("asinh", reals, asinh);
  add("acosh", between(1.2, 4), acosh);
  add("atanh", inside, atanh);
  add("erf", reals, erf);
  add("erfc", reals, erfc);
  add("lgamma", positive, lgamma);
  add("lgamma_negative", between(-1.9, -1.1), lgamma);
  add("digamma", positive, digamma);
  add("relu", reals, relu);
  add("sigmoid", reals, sigmoid);
  add("softplus", reals, softplus);
  add("isnan", reals, isnan);
  add("isinf", reals, isinf);
  add("isfinite", reals, isfinite);
  return entries;
}

Entries functions_of_several() {
  Entries entries;
  const auto add = [&](const char* name, Tensor (*function)(const Term&, const Term&),
                       const MakeInput& first = reals) {
    entries.push_back({name, {first, reals}, [=](X x) { return function(x[0], x[1]); }});
  };
  add("add", operator+);
  add("subtract", operator-);
  add("multiply", operator*);
  add("divide", operator/);
  add("mod", mod);
  add("pow", pow, between(0.2, 4));
  add("atan2", atan2);
  add("hypot", hypot);
  add("logaddexp", logaddexp);
  add("maximum", maximum);
  add("minimum", minimum);
  add("less", operator<);
  add("less_equal", operator<=);
  add("equal", operator==);
  add("not_equal", operator!=);
  entries.insert(entries.end(),
                 {
                     {"add_row", {reals, row}, [](X x) { return x[0] + x[1]; }},
                     {"scale", {reals}, [](X x) { return 2.5 * x[0]; }},
                     {"cube", {reals}, [](X x) { return pow(x[0], 3); }},
                     {"pow_number", {between(0.2, 4)}, [](X x) { return pow(x[0], 1.7); }},
                     {"clip", {reals}, [](X x) { return clip(x[0], -1, 1); }},
                     {"where", {flags, reals, reals}, [](X x) { return where(x[0], x[1], x[2]); }},
                     {"and", {flags, flags}, [](X x) { return x[0] && x[1]; }},
                     {"or", {flags, flags}, [](X x) { return x[0] || x[1]; }},
                     {"not", {flags}, [](X x) { return !x[0]; }},
                 });
  return entries;
}

// Each over the whole matrix, down its columns and along its rows.
Entries reductions() {
  using Reducer = Tensor (*)(const Tensor&, const Axes&, Dims);
  Entries entries;
  const auto add = [&](const std::string& name, Reducer reduce, const MakeInput& input = reals,
                       bool allows_repeats = true) {
    for (const auto& [suffix, axes] : {std::pair("", all_axes), {"_0", 0}, {"_1", 1}}) {
      entries.push_back(
          {name + suffix, {input}, [=](X x) { return reduce(x[0], axes, Dims::drop); }, allows_repeats});
    }
  };
  add("sum", sum);
  add("mean", mean);
  add("prod", prod, between(0.99, 1.01));
  add("var", [](const Tensor& x, const Axes& axes, Dims dims) { return var(x, axes, dims); });
  add(
      "stddev", [](const Tensor& x, const Axes& axes, Dims dims) { return stddev(x, axes, dims, 1); }, reals,
      false);
  add("max", max);
  add("min", min);
  add("argmax", argmax);
  add("argmin", argmin);
  add("any", any, flags);
  add("all", all, flags);
  add("norm", norm);
  add("squared_norm", squared_norm);
  add("logsumexp", logsumexp);
  for (const int axis : {0, 1}) {
    const std::string suffix = "_" + std::to_string(axis);
    entries.push_back({"softmax" + suffix, {reals}, [=](X x) { return softmax(x[0], axis); }});
    entries.push_back({"log_softmax" + suffix, {reals}, [=](X x) { return log_softmax(x[0], axis); }});
    entries.push_back({"cumsum" + suffix, {reals}, [=](X x) { return cumsum(x[0], axis); }});
  }
  return entries;
}

Entries rearrangements() {
  return {
      {"reshape", {reals}, [](X x) { return reshape(x[0], {1, -1}); }},
      {"transpose", {reals}, [](X x) { return transpose(x[0]); }},
      {"transpose_copy", {reals}, [](X x) { return contiguous(transpose(x[0])); }},
      {"broadcast_to", {row}, [](X x) { return broadcast_to(x[0], {x[0].size(), x[0].size()}); }},
      {"slice", {reals}, [](X x) { return slice(x[0], 1, 1, -1); }},
      {"slice_step", {reals}, [](X x) { return slice(x[0], 1, 0, to_end, 2); }},
      {"select", {reals}, [](X x) { return select(x[0], 1, 1); }},
      {"flip", {reals}, [](X x) { return flip(x[0], 1); }},
      {"concatenate_0", {reals, reals}, [](X x) { return concatenate(x, 0); }},
      {"concatenate_1", {reals, reals}, [](X x) { return concatenate(x, 1); }},
      {"stack", {reals, reals}, [](X x) { return stack(x, -1); }},
      {"pad", {reals}, [](X x) { return pad(x[0], 1, 1, 2, 0.5); }},
      {"roll", {reals}, [](X x) { return roll(x[0], 1, 1); }},
      {"take_0", {reals, row_numbers}, [](X x) { return take(x[0], x[1], 0); }},
      {"take_1", {reals, row_numbers}, [](X x) { return take(x[0], x[1], 1); }},
      {"gather_0", {reals, positions}, [](X x) { return gather(x[0], x[1], 0); }},
      {"gather_1", {reals, positions}, [](X x) { return gather(x[0], x[1], 1); }},
      {"scatter_add_0", {reals, positions, reals}, [](X x) { return scatter_add(x[0], x[1], x[2], 0); }},
      {"scatter_add_1", {reals, positions, reals}, [](X x) { return scatter_add(x[0], x[1], x[2], 1); }},
      {"searchsorted", {edges, reals}, [](X x) { return searchsorted(x[0], x[1]); }},
      {"one_hot", {row_numbers}, [](X x) { return one_hot(x[0], x[0].size(), int64); }},
      {"tril", {reals}, [](X x) { return tril(x[0]); }},
      {"triu", {reals}, [](X x) { return triu(x[0], 1); }},
      {"diagonal", {reals}, [](X x) { return diagonal(x[0]); }},
      {"trace", {reals}, [](X x) { return trace(x[0]); }},
  };
}

// Each on one matrix and on a batch of small ones.
Entries linear_algebra() {
  Entries entries{{"matvec", {reals, row}, [](X x) { return matmul(x[0], x[1]); }},
                  {"vecdot", {reals, reals}, [](X x) { return vecdot(x[0], x[1]); }}};
  for (const Index size : {0, 4}) {
    const std::string suffix = size > 0 ? "_batched" : "";
    const MakeInput plain = matrices(size, 0);
    const MakeInput regular = matrices(size, 1);
    const bool repeats = size > 0;
    entries.insert(entries.end(),
                   {
                       {"matmul" + suffix, {plain, plain}, [](X x) { return matmul(x[0], x[1]); }},
                       {"solve" + suffix, {regular, plain}, [](X x) { return solve(x[0], x[1]); }, repeats},
                       {"solve_lower" + suffix,
                        {regular, plain},
                        [](X x) { return solve_triangular(x[0], x[1], Triangle::lower); },
                        repeats},
                       {"solve_upper" + suffix,
                        {regular, plain},
                        [](X x) { return solve_triangular(x[0], x[1], Triangle::upper); },
                        repeats},
                       {"cholesky" + suffix, {regular}, [](X x) { return cholesky(x[0]); }, repeats},
                       {"inv" + suffix, {regular}, [](X x) { return inv(x[0]); }, repeats},
                       {"logdet" + suffix, {regular}, [](X x) { return logdet(x[0]); }, repeats},
                   });
  }
  return entries;
}

}  // namespace

Tensors CatalogueEntry::inputs(const Key& key, Index side, Dtype dtype) const {
  Tensors tensors;
  for (const MakeInput& make : make_inputs) {
    const Tensor x = make(key.fold(name).fold(tensors.size()), side);
    tensors.push_back(contiguous(is_floating(x.dtype()) ? astype(x, dtype) : x));
  }
  return tensors;
}

Tensors CatalogueEntry::value_and_gradient(const Tensors& x, const Tensor& weights) const {
  if (!is_floating(weights.dtype())) return {function(x)};
  const auto [value, pull_back] = vjp(function, x);
  Tensors results = pull_back(weights);
  results.insert(results.begin(), value);
  return results;
}

Tensor weights_like(const Tensor& y) {
  return astype(random::uniform(Key(1), y.shape(), -1, 1, float32), y.dtype());
}

std::vector<CatalogueEntry> catalogue() {
  Entries all_entries;
  for (const Entries& group :
       {functions_of_one(), functions_of_several(), reductions(), rearrangements(), linear_algebra()}) {
    all_entries.insert(all_entries.end(), group.begin(), group.end());
  }
  return all_entries;
}

std::vector<CatalogueEntry> matching(const std::string& pattern) {
  Entries entries = catalogue();
  std::erase_if(entries, [&](const CatalogueEntry& entry) {
    return ::fnmatch(pattern.c_str(), entry.name.c_str(), FNM_EXTMATCH) != 0;
  });
  if (entries.empty()) throw InputError("--only is \"" + pattern + "\", which matches no op");
  return entries;
}

}  // namespace orrery::app::selftest
