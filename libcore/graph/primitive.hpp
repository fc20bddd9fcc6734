#pragma once

// The few operations that a back end must run. Every op is composed of these and of views.

#include <memory>
#include <string_view>
#include <variant>

#include <orrery/core/kernel.hpp>
#include <orrery/core/tensor.hpp>

namespace orrery {

// clang-format off
enum class MapOp : std::uint8_t {
  // One operand. `convert` copies, changing the dtype if the result's differs.
  convert, negate, abs, sign, floor, ceil, round, relu, sqrt,
  exp, exp2, expm1, log, log2, log10, log1p, sin, cos, tan, asin, acos, atan, sinh, cosh, tanh, asinh, acosh, atanh,
  erf, erfc, lgamma, sigmoid, softplus,
  // Two. `gate(g, y)` is g where y > 0 and otherwise 0; `fold_key` derives one random key from another;
  // `polygamma(x, order)` takes one order for all elements.
  add, subtract, multiply, maximum, minimum, gate, divide, mod, pow, atan2, hypot, logaddexp, polygamma, fold_key,
  less, less_equal, equal, not_equal,
  // Three.
  clip, where,
};
// clang-format on

inline constexpr int map_op_count = static_cast<int>(MapOp::where) + 1;

constexpr int arity(MapOp op) { return op < MapOp::add ? 1 : op < MapOp::clip ? 2 : 3; }
constexpr bool is_comparison(MapOp op) { return op >= MapOp::less && op <= MapOp::not_equal; }
constexpr bool is_transcendental(MapOp op) {
  return (op >= MapOp::exp && op <= MapOp::softplus) || (op >= MapOp::pow && op <= MapOp::polygamma);
}
std::string_view name_of(MapOp op);

// An argument of a compiled function.
struct Input {
  int index;
  bool operator==(const Input&) const = default;
};

// The whole buffer behind a tensor that a traced function captured or made from plain numbers.
struct Constant {
  Tensor value;
  bool operator==(const Constant& other) const;
};

// Elementwise. The operands have the result's shape.
struct Map {
  MapOp op;
  bool operator==(const Map&) const = default;
};

// Combines the middle axis of [outer, length, inner] by add, multiply, maximum or minimum. The length is
// positive.
struct Reduce {
  MapOp op;
  bool operator==(const Reduce&) const = default;
};

// [batch, m, k] by [batch, k, n], with k positive.
struct Matmul {
  bool operator==(const Matmul&) const = default;
};

// Numbers in [0, 1) from a key. Each takes the next 16, 32 or 64 `bits` of the key's Philox stream.
struct Uniform {
  int bits;
  Index skipped = 0;  // Numbers of the stream that come before the first.
  bool operator==(const Uniform&) const = default;
};

// Joins operands [outer, width] along their second axis.
struct Concatenate {
  bool operator==(const Concatenate&) const = default;
};

// result[o, j, i] = source[o, index[o, j, i], i]. Indices are int64, and negative ones count from the end.
struct Gather {
  bool operator==(const Gather&) const = default;
};

// The transpose of Gather: result[o, index[o, j, i], i] += source[o, j, i], from zero, in order of j.
struct ScatterAdd {
  Index length;
  bool operator==(const ScatterAdd&) const = default;
};

// A sequential algorithm on each item of operands [items, rows, columns], whose items are dense.
enum class Routine : std::uint8_t {
  cumsum,        // down the rows
  argmax,        // down the rows, giving int64 [items, columns]
  argmin,        //
  search_left,   // (sorted [1, n], values [1, m])
  search_right,  //
  cholesky,      // of a symmetric matrix
  solve_lower,   // (a, b)
  solve_upper,   //
  solve,         //
  determinant,   // giving its sign and the log of its size
};

// Passes on [rows, width], or throws for a row where the second operand, [rows], is false.
struct Require {
  std::string cause;
  bool operator==(const Require&) const = default;
};

// A user's kernel on dense operands.
struct Opaque {
  std::shared_ptr<const Kernel> kernel;
  bool operator==(const Opaque&) const = default;
};

using Primitive = std::variant<Input, Constant, Map, Reduce, Matmul, Uniform, Concatenate, Gather, ScatterAdd,
                               Routine, Require, Opaque>;

std::string name_of(const Primitive& primitive);

}  // namespace orrery
