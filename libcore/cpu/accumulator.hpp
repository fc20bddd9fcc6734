#pragma once

// Cheap elementwise ops spend their time on loads and stores. Here a strip of vectors stays in registers
// while one operation after another is applied to it.

#include "graph/primitive.hpp"

namespace orrery::cpu {

// Each operation calls the next, until one that is `finish_operation`.
struct Operation {
  // Its true type depends on the dtype.
  using Code = void (*)();

  Code code;
  std::byte* operand;
};

// Which operands the accumulator supplies. The other, if there is one, is in memory.
enum class Held : std::uint8_t { left, right, both };

bool suits_accumulator(MapOp op, Dtype dtype);

// A `uniform` operand is one element that stands for all. A unary op takes `Held::both`.
Operation::Code apply_operation(MapOp op, Dtype dtype, Held held, bool uniform);
Operation::Code load_operation(Dtype dtype, bool uniform);
Operation::Code store_operation(Dtype dtype);
Operation::Code finish_operation(Dtype dtype);

// In bytes.
extern const Index strip_size;

// `bytes` is a multiple of `strip_size`.
void accumulate(const Operation* operations, Dtype dtype, Index bytes);

}  // namespace orrery::cpu
