#include "cpu/loops.hpp"

#include <limits>

#include "cpu/functors.hpp"
#include "cpu/independent_loop.hpp"

namespace orrery::cpu {
namespace {

// An operand read `width` elements at a time. A uniform one is spread over a small buffer that is read again
// and again, so one loop serves every mix of operands.
template <class T, Index width>
class Cursor {
 public:
  Cursor(const LoopArguments& arguments, int index)
      : data_(static_cast<const T*>(arguments.operands[index])) {
    if ((arguments.uniform >> index & 1U) != 0) {
      spread_.fill(*data_);
      data_ = spread_.data();
      mask_ = 0;
    }
  }
  Cursor(const Cursor&) = delete;
  Cursor& operator=(const Cursor&) = delete;
  ~Cursor() = default;

  const T* at(Index i) const { return data_ + (i & mask_); }

 private:
  alignas(64) std::array<T, width> spread_;
  const T* data_;
  Index mask_ = -1;
};

template <auto function, class T, int... operand>
[[gnu::flatten]] void vector_loop(const LoopArguments& arguments) {
  constexpr Index width = lanes<T>;
  const std::array<Cursor<T, width>, sizeof...(operand)> in{Cursor<T, width>(arguments, operand)...};
  T* const result = static_cast<T*>(arguments.result);
  const Index count = arguments.count;
  Index i = 0;
#pragma GCC unroll 2
  for (; i + width <= count; i += width) function(load(in[operand].at(i))...).store_unaligned(result + i);
  if (i == count) return;
  // Spare lanes repeat a real element, since a zero could send a function down its slow path.
  store_first<T>(result + i, count - i,
                 function(load_first(in[operand].at(i), count - i, *in[operand].at(i))...));
}

// For integers and mixed types, where the compiler's own vectorisation does better than xsimd 8.
template <auto function, class Result, class... Operands>
[[gnu::flatten]] void plain_loop(const LoopArguments& arguments) {
  constexpr Index width = 64;
  const auto run = [](Index count, Stored<Result>* result, const Stored<Operands>*... operands) {
    ORRERY_INDEPENDENT_LOOP
    for (Index j = 0; j < count; ++j) result[j] = function(operands[j]...);
  };
  const auto over = [&](const auto&... cursors) {
    auto* const result = static_cast<Stored<Result>*>(arguments.result);
    const Index count = arguments.count;
    Index i = 0;
    for (; i + width <= count; i += width) run(width, result + i, cursors.at(i)...);
    run(count - i, result + i, cursors.at(i)...);
  };
  [&]<int... operand>(std::integer_sequence<int, operand...>) {
    over(Cursor<Stored<Operands>, width>(arguments, operand)...);
  }(std::make_integer_sequence<int, sizeof...(Operands)>{});
}

// A real that an integer cannot hold, or a NaN, becomes the lowest integer, as on x86.
template <class To>
constexpr auto convert = []<class From>(From x) -> Stored<To> {
  if constexpr (std::same_as<To, bool>) {
    return x != 0;
  } else if constexpr (std::integral<To> && std::floating_point<From>) {
    constexpr auto lowest = static_cast<From>(std::numeric_limits<To>::lowest());
    return static_cast<To>(std::abs(x) < -lowest ? x : lowest);
  } else {
    return static_cast<To>(x);
  }
};

constexpr bool takes_integers(MapOp op) {
  return op == MapOp::negate || op == MapOp::abs || op == MapOp::sign || op == MapOp::relu ||
         op == MapOp::mod || (op >= MapOp::add && op <= MapOp::minimum);
}

// `convert` has a loop for each pair of types instead.
template <class T>
constexpr bool has_loop(MapOp op) {
  if (op == MapOp::where || is_comparison(op)) return true;
  if (op == MapOp::fold_key) return std::same_as<T, std::int64_t>;
  if (std::same_as<T, bool>) return op == MapOp::maximum || op == MapOp::minimum;
  return std::floating_point<T> ? op != MapOp::convert : takes_integers(op);
}

template <MapOp op, class T>
constexpr Loop make_loop() {
  constexpr auto function = functor<op>;
  if constexpr (!has_loop<T>(op)) {
    return nullptr;
  } else if constexpr (op == MapOp::where) {
    return plain_loop<function, T, bool, T, T>;
  } else if constexpr (is_comparison(op)) {
    return plain_loop<function, bool, T, T>;
  } else if constexpr (std::floating_point<T>) {
    return []<int... operand>(std::integer_sequence<int, operand...>) -> Loop {
      return vector_loop<functor<op>, T, operand...>;
    }(std::make_integer_sequence<int, arity(op)>{});
  } else if constexpr (arity(op) == 1) {
    return plain_loop<function, T, T>;
  } else {
    return plain_loop<function, T, T, T>;
  }
}

template <class T>
constexpr auto loops = []<int... op>(std::integer_sequence<int, op...>) {
  return std::array<Loop, map_op_count>{make_loop<static_cast<MapOp>(op), T>()...};
}(std::make_integer_sequence<int, map_op_count>{});

}  // namespace

Loop loop_for(MapOp op, Dtype operand, Dtype result) {
  const Loop loop = dispatch(operand, [&]<class From>(From) -> Loop {
    if (op != MapOp::convert) return loops<From>[static_cast<std::size_t>(op)];
    return dispatch(result, []<class To>(To) -> Loop { return plain_loop<convert<To>, To, From>; });
  });
  if (loop == nullptr)
    throw Error(std::string(name_of(op)) + ": no kernel for " + std::string(name_of(operand)));
  return loop;
}

}  // namespace orrery::cpu
