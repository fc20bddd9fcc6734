#pragma once

#include <cstdlib>
#include <random>

#include <orrery/core.hpp>
#include <orrery/core/check.hpp>

namespace orrery::testing {

// Draws a program from a seed. Its choices depend only on shapes, so every run of it applies the same ops.
class RandomProgram {
 public:
  explicit RandomProgram(std::uint64_t seed) : engine_(seed), dtype_(seed % 2 == 0 ? float64 : float32) {
    // Most graphs are tiny. The others are large enough for blocks, partial reductions and threads.
    const std::vector<Index> tiny{0, 1, 1, 2, 2, 3, 3, 4, 5, 7};
    const std::vector<Index> rows{40, 128, 131, 300, 520, 1100};
    const std::vector<Index> widths{1, 2, 8, 17, 33, 48, 70};
    // Long runs thin them out, since under sanitizers each takes as long as thirty tiny ones.
    const bool large = seed % (seed < 2000 ? 8 : 256) < 2;
    sizes_ = {pick(large ? rows : tiny), pick(large ? widths : tiny), pick(large ? widths : tiny),
              1 + below(3)};
  }

  // Few rows that keep meeting one large matrix, which the compiler turns or stacks.
  static RandomProgram with_wide_layers(std::uint64_t seed) {
    RandomProgram program(seed);
    const Index width = program.dtype_ == float64 ? 190 : 260;
    program.sizes_ = {program.pick<Index>({1, 1, 5, 19, 32}), width, width, 2};
    program.is_wide_ = true;
    return program;
  }

  Tensors inputs() {
    Tensors values;
    if (is_wide_) values = {noise({sizes_[0], sizes_[1]}), noise({sizes_[1], sizes_[1]})};
    for (Index i = 2 + below(3); i > 0; --i) {
      Shape shape = values.empty() ? Shape{sizes_[0], sizes_[1]} : Shape{};
      for (Index rank = values.empty() ? 0 : below(4); rank > 0; --rank) {
        const Index size = pick(sizes_);
        if (shape.elements() * size <= most_elements) shape.push_back(size);
      }
      values.push_back(noise(shape));
    }
    return values;
  }

  // In the dtype of the inputs. The constants are the same in either.
  Tensors run(Tensors pool) {
    dtype_ = pool[0].dtype();
    for (Index ops = 3 + below(16); ops > 0; --ops) {
      const Tensor x = is_wide_ && below(5) == 0 ? pool[0] : below(3) > 0 ? pool.back() : pick(pool);
      const Tensor result = apply(x, pool);
      if (result.size() <= most_elements && result.rank() <= 4) pool.push_back(result);
    }
    return {pool.back(), pick(pool), pick(pool)};
  }

  // Like a training step: it returns values and gradients, and updates its argument.
  Tensors step(Tensors& state) const {
    auto [values, pull_back] = vjp([&](const Tensors& x) { return RandomProgram(*this).run(x); }, state);
    const Tensors gradients = pull_back(map_tensors(values, [](const Tensor& y) { return cos(y); }));
    for (std::size_t i = 0; i < state.size(); ++i) state[i] -= 0.5 * gradients[i];
    return values;
  }

  // The step's values, and then the new state.
  Tensors outcome(Tensors state) const {
    Tensors results = step(state);
    results.insert(results.end(), state.begin(), state.end());
    return results;
  }

  // Whether result i agrees with the eager one. Sums that cancel magnify rounding error; float32 against
  // float64 measures by how much.
  CheckResult agrees(const Tensors& inputs, std::size_t i, const Tensor& result, const Tensor& eager) const {
    const Dtype dtype = inputs[0].dtype();
    const double usual_error = dtype == float32 ? 1e-5 : 2e-14;
    if (close(result, eager, {usual_error, usual_error})) return {};
    const Tensors other = outcome(map_tensors(
        inputs, [&](const Tensor& x) { return astype(x, dtype == float32 ? float64 : float32); }));
    const double rounding_error = max(abs(other[i] - eager)).item() * (dtype == float32 ? 1 : 0x1p-29);
    return close(result, eager, {usual_error, usual_error + 30 * rounding_error});
  }

 private:
  static constexpr Index most_elements = 100'000;

  Index below(Index bound) { return static_cast<Index>(engine_() % static_cast<std::uint64_t>(bound)); }

  template <class T>
  T pick(const std::vector<T>& choices) {
    return choices[below(std::ssize(choices))];
  }

  Tensor noise(const Shape& shape) {
    return astype(random::uniform(Key(engine_()), shape, -1, 1, float32), dtype_);
  }

  // An earlier value that broadcasts to this shape, or else a new one.
  Tensor partner(const Shape& shape, const Tensors& pool) {
    Tensors fitting;
    for (const Tensor& y : pool) {
      const bool fits =
          y.rank() <= shape.rank() && std::equal(y.shape().begin(), y.shape().end(), shape.end() - y.rank(),
                                                 [](Index a, Index b) { return a == b || a == 1; });
      if (fits) fitting.push_back(y);
    }
    if (!fitting.empty() && below(4) > 0) return pick(fitting);
    Shape smaller = shape.part(static_cast<int>(below(shape.rank() + 1)));
    for (Index& size : smaller) size = below(4) == 0 ? 1 : size;
    return noise(smaller);
  }

  // Every op keeps values near [-1, 1], so that one tolerance serves.
  Tensor apply(const Tensor& x, const Tensors& pool) {
    if (is_wide_ && x.rank() > 0 && x.size(-1) == sizes_[1] && below(3) == 0)
      return matmul(x, below(2) == 0 ? pool[1] : transpose(pool[1])) * (1 / std::sqrt(sizes_[1]) / 2);
    const Index kind = below(x.rank() == 0 ? 4 : 10);
    if (kind < 4) return elementwise(x, partner(x.shape(), pool), pool[0]);
    const auto axis = static_cast<int>(below(x.rank()));
    if (kind < 6) return rearranged(x, axis, pool);
    return kind < 8 ? reduced(x, axis) : product(x, pool);
  }

  // Kinks are placed by the first input alone, whose values are exact, so rounding cannot move a value across
  // one.
  Tensor elementwise(const Tensor& x, const Tensor& y, const Tensor& exact) {
    const bool has_mask = exact.shape() == x.shape();
    switch (below(11)) {
      case 0: return 0.5 * (x + y);
      case 1: return 0.5 * (y - x);
      case 2: return x * y;
      case 3: return x / (2 + y * y);
      case 4: return sin(x);
      case 5: return tanh(x) * softplus(y);
      case 6: return has_mask ? where(exact > 0, x, y) : -x;
      case 7: return has_mask ? x * relu(exact) : sigmoid(x);
      case 8: return astype(astype(x, float64), dtype_) * x;
      case 9: return x * random::uniform(key_from(exact), x.shape(), float32);
      default: return x * sigmoid(x) + 0.1;
    }
  }

  Key key_from(const Tensor& exact) { return Key(engine_()).fold(sum(exact > 0)); }

  Tensor rearranged(const Tensor& x, int axis, const Tensors& pool) {
    const Index length = x.size(axis);
    switch (below(11)) {
      case 0: return swapaxes(x, axis, static_cast<int>(below(x.rank())));
      case 1: return slice(x, axis, below(2), length - below(2), 1 + below(2));
      case 2: return flip(x, axis);
      case 3: return reshape(x, {x.shape().elements(0, axis), x.shape().elements(axis)});
      case 4: return flatten(x);
      case 5: return broadcast_to(expand_dims(x, axis), x.shape().inserted(axis, 1 + below(3)));
      case 6: return concatenate({x, broadcast_to(partner(x.shape(), pool), x.shape())}, axis);
      case 7: return pad(roll(x, below(5) - 2, axis), axis, below(2), below(3));
      case 8:
        return length == 0 ? x
                           : take(x, random::integers(key_from(pool[0]), {length}, -length, length), axis);
      case 9:
        return length == 0 ? x : gather(x, random::integers(key_from(pool[0]), x.shape(), 0, length), axis);
      default: return length == 0 ? x : select(x, axis, below(length));
    }
  }

  Tensor reduced(const Tensor& x, int axis) {
    const Dims dims = below(2) == 0 ? keep_dims : Dims::drop;
    const Index length = std::max<Index>(1, x.size(axis));
    switch (below(7)) {
      case 0: return sum(x) / std::max<Index>(1, x.size());
      case 1: return cumsum(x, axis) / length;
      case 2: return softmax(x, axis);
      case 3: return x.size(axis) == 0 ? x : max(stop_gradient(x), axis, dims);
      case 4: return x - sum(x, axis, keep_dims) / length;
      default: return sum(x, axis, dims) / length;
    }
  }

  Tensor product(const Tensor& x, const Tensors& pool) {
    const Index k = x.size(-1);
    const Index n = pick(sizes_);
    if (x.size() / std::max<Index>(1, k) * n > most_elements || k * n > most_elements) return x;
    const auto matrix = [&](const Shape& shape) { return broadcast_to(partner(shape, pool), shape); };
    const double scale = 1.0 / static_cast<double>(std::max<Index>(1, k));
    const Index kind = below(4);
    if (kind == 0 && x.rank() > 1 && x.size() * x.size(-2) <= 20 * most_elements)
      return matmul(x, matrix_transpose(x)) * scale;
    if (kind == 1) return matmul(x, matrix_transpose(matrix({n, k}))) * scale;
    const Tensor z = matmul(x, matrix({k, n}) * scale);
    const Tensor shifted = z + partner(z.shape(), pool);
    // A constant keeps the input of relu clear of its kink.
    return kind == 2 ? shifted * partner(z.shape(), pool)
                     : 0.05 * relu(shifted + 20 * sign(noise({n}))) + 0.5 * z;
  }

  std::mt19937_64 engine_;
  Dtype dtype_;
  std::vector<Index> sizes_;
  bool is_wide_ = false;
};

inline std::uint64_t setting(const char* name, std::uint64_t otherwise) {
  const char* text = std::getenv(name);
  return text == nullptr ? otherwise : std::stoull(text);
}

}  // namespace orrery::testing
