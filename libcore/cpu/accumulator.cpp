// The strip travels as the arguments of tail calls. Both x86-64 and AArch64 pass eight vectors in registers.

#include "cpu/accumulator.hpp"

// g++ 12 reports its own AVX-512 square root.
#pragma GCC diagnostic ignored "-Wuninitialized"

#include "cpu/block.hpp"
#include "cpu/functors.hpp"

namespace orrery::cpu {
namespace {

constexpr int strip_vectors = 8;

template <MapOp... ops>
struct OpList {};
constexpr OpList<MapOp::negate, MapOp::abs, MapOp::relu, MapOp::sqrt, MapOp::add, MapOp::subtract,
                 MapOp::multiply, MapOp::divide, MapOp::gate, MapOp::maximum, MapOp::minimum>
    cheap_ops;

// Calls `visit.operator()<op>()`. False if the op is not listed.
template <MapOp... ops>
bool with_op(OpList<ops...> /*list*/, MapOp op, auto visit) {
  return ((op == ops && (visit.template operator()<ops>(), true)) || ...);
}

template <class T, class = std::make_integer_sequence<int, strip_vectors>>
struct Machine;

template <class T, int... i>
struct Machine<T, std::integer_sequence<int, i...>> {
  using V = Vector<T>;
  template <int>
  using Register = decltype(V::data);

  // `at` is the strip's offset in bytes.
  static void call(const Operation* operation, Index at, Register<i>... strip) {
    reinterpret_cast<decltype(&call)>(operation->code)(operation, at, strip...);
  }

  static Operation::Code erased(decltype(&call) code) { return reinterpret_cast<Operation::Code>(code); }

  template <bool uniform>
  static V read(const Operation* operation, Index at, int vector) {
    if constexpr (uniform) return V(*reinterpret_cast<const T*>(operation->operand));
    return cpu::load(reinterpret_cast<const T*>(operation->operand + at) + vector * lanes<T>);
  }

  template <bool uniform>
  static void load(const Operation* operation, Index at, Register<i>... /*strip*/) {
    call(operation + 1, at, read<uniform>(operation, at, i).data...);
  }

  static void store(const Operation* operation, Index at, Register<i>... strip) {
    T* const destination = reinterpret_cast<T*>(operation->operand + at);
    (V(strip).store_unaligned(destination + i * lanes<T>), ...);
    call(operation + 1, at, strip...);
  }

  template <MapOp op, Held held, bool uniform>
  [[gnu::flatten]] static void apply(const Operation* operation, Index at, Register<i>... strip) {
    const auto result = [=](V own, [[maybe_unused]] int vector) {
      if constexpr (arity(op) == 1) {
        return functor<op>(own);
      } else if constexpr (held == Held::both) {
        return functor<op>(own, own);
      } else if constexpr (held == Held::left) {
        return functor<op>(own, read<uniform>(operation, at, vector));
      } else {
        return functor<op>(read<uniform>(operation, at, vector), own);
      }
    };
    call(operation + 1, at, result(strip, i).data...);
  }

  static void finish(const Operation* /*operation*/, Index /*at*/, Register<i>... /*strip*/) {}

  template <MapOp op>
  static Operation::Code apply_for(Held held, bool uniform) {
    if constexpr (arity(op) == 2) {
      if (held == Held::left)
        return erased(uniform ? apply<op, Held::left, true> : apply<op, Held::left, false>);
      if (held == Held::right)
        return erased(uniform ? apply<op, Held::right, true> : apply<op, Held::right, false>);
    }
    return erased(apply<op, Held::both, false>);
  }

  static void run(const Operation* operations, Index bytes) {
    for (Index at = 0; at < bytes; at += strip_size) call(operations, at, Register<i>{}...);
  }
};

template <class Function>
auto with_machine(Dtype dtype, Function function) {
  return dispatch_real(dtype, [&]<class T>(T) { return function(Machine<T>{}); });
}

}  // namespace

const Index strip_size = strip_vectors * sizeof(Vector<float>);

bool suits_accumulator(MapOp op, Dtype dtype) {
  return is_floating(dtype) && with_op(cheap_ops, op, []<MapOp> {});
}

Operation::Code apply_operation(MapOp op, Dtype dtype, Held held, bool uniform) {
  return with_machine(dtype, [=]<class M>(M) {
    Operation::Code code = nullptr;
    with_op(cheap_ops, op, [&]<MapOp found> { code = M::template apply_for<found>(held, uniform); });
    return code;
  });
}

Operation::Code load_operation(Dtype dtype, bool uniform) {
  return with_machine(dtype, [=]<class M>(M) {
    if (uniform) return M::erased(M::template load<true>);
    return M::erased(M::template load<false>);
  });
}

Operation::Code store_operation(Dtype dtype) {
  return with_machine(dtype, []<class M>(M) { return M::erased(M::store); });
}

Operation::Code finish_operation(Dtype dtype) {
  return with_machine(dtype, []<class M>(M) { return M::erased(M::finish); });
}

void accumulate(const Operation* operations, Dtype dtype, Index bytes) {
  with_machine(dtype, [=]<class M>(M) { M::run(operations, bytes); });
}

}  // namespace orrery::cpu
