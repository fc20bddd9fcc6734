#include "graph/primitive.hpp"

#include <cstring>

#include "graph/overloaded.hpp"
#include "tensor/body.hpp"

namespace orrery {

std::string_view name_of(MapOp op) {
  // clang-format off
  constexpr auto names = std::to_array<std::string_view>({
      "convert", "negate", "abs", "sign", "floor", "ceil", "round", "relu", "sqrt",
      "exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "sin", "cos", "tan", "asin", "acos", "atan",
      "sinh", "cosh", "tanh", "asinh", "acosh", "atanh", "erf", "erfc", "lgamma", "sigmoid", "softplus",
      "add", "subtract", "multiply", "maximum", "minimum", "gate", "divide", "mod", "pow", "atan2", "hypot",
      "logaddexp", "polygamma", "fold_key", "less", "less_equal", "equal", "not_equal", "clip", "where"});
  // clang-format on
  static_assert(names.size() == map_op_count);
  return names.at(static_cast<std::size_t>(op));
}

std::string name_of(const Primitive& primitive) {
  constexpr auto routines = std::to_array({"cumsum", "argmax", "argmin", "search_left", "search_right",
                                           "cholesky", "solve_lower", "solve_upper", "solve", "determinant"});
  using Name = std::string;
  return std::visit(
      Overloaded{
          [](const Input&) -> Name { return "input"; },
          [](const Constant&) -> Name { return "constant"; },
          [](const Map& map) { return Name(name_of(map.op)); },
          [](const Reduce& reduce) { return "reduce_" + Name(name_of(reduce.op)); },
          [](const Matmul&) -> Name { return "matmul"; },
          [](const Uniform&) -> Name { return "uniform"; },
          [](const Concatenate&) -> Name { return "concatenate"; },
          [](const Gather&) -> Name { return "gather"; },
          [](const ScatterAdd&) -> Name { return "scatter_add"; },
          [&](Routine routine) -> Name { return routines.at(static_cast<std::size_t>(routine)); },
          [](const Require&) -> Name { return "require"; },
          [](const Opaque& opaque) { return opaque.kernel->name; },
      },
      primitive);
}

// Single numbers are equal by value, so that two mentions of `0.5 * x` are one node.
bool Constant::operator==(const Constant& other) const {
  const TensorBody& a = value.body();
  const TensorBody& b = other.value.body();
  if (a.dtype != b.dtype) return false;
  if (!a.storage || !b.storage) return a.trace == b.trace && a.id == b.id;
  if (a.is_on_gpu() || b.is_on_gpu()) return a.storage == b.storage;
  return a.storage == b.storage || (value.size() == 1 && other.value.size() == 1 &&
                                    std::memcmp(a.storage->data(), b.storage->data(), size_of(a.dtype)) == 0);
}

}  // namespace orrery
