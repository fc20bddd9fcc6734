#include <numbers>
#include <utility>

#include <fmt/core.h>

#include <orrery/core/ops.hpp>
#include <orrery/core/philox.hpp>
#include <orrery/core/random.hpp>
#include <orrery/core/random_rows.hpp>

#include "graph/emit.hpp"
#include "ops/map.hpp"
#include "tensor/body.hpp"

namespace orrery {

Key Key::fold(const Tensor& item) const {
  const Tensor number = astype(item, int64);
  if (is_floating(item.dtype()) || number.size() != 1) throw Error("Key::fold: the item must be one integer");
  Key folded = *this;
  folded.bits_ = apply_map(MapOp::fold_key, bits_, reshape(number, {}));
  return folded;
}

Key Key::fold(std::string_view purpose) const {
  std::uint64_t hash = 0;
  for (const char letter : purpose) hash = philox(hash, static_cast<unsigned char>(letter), 2)[0];
  return fold(hash);
}

namespace random {
namespace {

thread_local const RowsOfBatch* rows_of_batch = nullptr;

Tensor draw(const Key& key, const Shape& shape, Dtype dtype, int bits) {
  require_valid_shape("random", shape);
  if (!is_floating(dtype)) {
    throw Error(fmt::format("random: cannot draw reals as {}; use integers or bernoulli", name_of(dtype)));
  }
  // A stored key is the same at every step, so what it draws belongs to the model rather than to the rows.
  const Index skipped = untracked(key.bits()).body().trace ? RowsOfBatch::start_of(shape) : 0;
  return emit(Uniform{bits, skipped}, {&key.bits(), 1}, shape, dtype);
}

}  // namespace

RowsOfBatch::RowsOfBatch(Index first, Index count)
    : first_(first), count_(count), outer_(std::exchange(rows_of_batch, this)) {}

RowsOfBatch::~RowsOfBatch() { rows_of_batch = outer_; }

Index RowsOfBatch::start_of(const Shape& shape) {
  const RowsOfBatch* rows = rows_of_batch;
  return rows != nullptr && shape.rank() > 0 && shape[0] == rows->count_ ? rows->first_ * shape.elements(1)
                                                                         : 0;
}

Tensor uniform(const Key& key, const Shape& shape, Dtype dtype) {
  return draw(key, shape, dtype, dtype == float32 ? 32 : 64);
}

Tensor uniform(const Key& key, const Shape& shape, const Term& low, const Term& high, Dtype dtype) {
  const Tensor share = uniform(key, shape, dtype);
  const Tensor start = low.as(dtype);
  return start + (high.as(dtype) - start) * share;
}

// Box and Muller. The radius takes 1 - u, which is never zero.
Tensor normal(const Key& key, const Shape& shape, Dtype dtype) {
  const Tensor radius = sqrt(-2 * log(1 - uniform(key.fold("radius"), shape, dtype)));
  return radius * cos(2 * std::numbers::pi * uniform(key.fold("angle"), shape, dtype));
}

// With 53 random bits, no value is favoured by more than 2^-21.
Tensor integers(const Key& key, const Shape& shape, Index low, Index high) {
  if (low >= high || static_cast<double>(high) - static_cast<double>(low) > 0x1p32) {
    throw Error(fmt::format("random::integers: the range [{}, {}) must hold 1 to 2^32 values", low, high));
  }
  return astype(uniform(key, shape) * (high - low), int64) + low;
}

Tensor bernoulli(const Key& key, const Shape& shape, const Term& probability) {
  return uniform(key, shape) < probability;
}

Tensor coarse_bernoulli(const Key& key, const Shape& shape, double probability) {
  return draw(key, shape, float32, 16) < probability;
}

// Fisher and Yates, inside out.
Tensor permutation(const Key& key, Index count) {
  const std::vector<double> draws = uniform(key, {count}).to_vector();
  const BlankTensor result = blank_tensor({count}, int64);
  const std::span<Index> order = result.elements<Index>();
  for (Index i = 0; i < count; ++i) {
    order[i] = i;
    std::swap(order[i], order[static_cast<Index>(draws[i] * static_cast<double>(i + 1))]);
  }
  return result.tensor;
}

}  // namespace random
}  // namespace orrery
