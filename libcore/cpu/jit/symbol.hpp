#pragma once

// The vocabulary of the elementwise functors, for values that stand for terms of a formula.

#include <algorithm>
#include <bit>
#include <limits>

#include "cpu/jit/formula.hpp"

namespace orrery::math {

template <std::floating_point T>
class Symbol {
  using Tracer = cpu::jit::Tracer;
  using Term = cpu::jit::Term;
  using Relation = cpu::jit::Relation;
  using Bits = std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>;

 public:
  using value_type = T;
  using Kind = Term::Kind;

  explicit Symbol(T number) : Symbol(from_bits(std::bit_cast<Bits>(number))) {}

  static Symbol of(cpu::jit::TermId id) { return {id, nullptr}; }
  cpu::jit::TermId id() const { return id_; }

  static Symbol make(Kind kind, std::initializer_list<Symbol> inputs, std::int64_t detail = 0) {
    Term term{.kind = kind, .detail = detail};
    std::ranges::transform(inputs, term.inputs.begin(), &Symbol::id);
    return of(Tracer::current().add(term));
  }

  Symbol rounded(cpu::jit::Rounding way) const { return make(Kind::round, {*this}, static_cast<int>(way)); }

  // A function of |x| is then shared by x and -x.
  Symbol magnitude() const {
    const Term own = term();
    const Symbol source = own.kind == Kind::bit_xor ? of(own.inputs[0]) : *this;
    return make(Kind::bit_and, {source, from_bits(std::numeric_limits<Bits>::max())});
  }

  // A comparison is made again for each choice, so that no mask needs a register.
  Symbol choose(Symbol yes, Symbol no) const {
    const Term own = term();
    if (own.kind != Kind::choose || own.inputs[2] != Symbol(1).id_ || own.inputs[3] != Symbol(0).id_)
      return (*this != Symbol(0)).choose(yes, no);
    const Symbol a = of(own.inputs[0]);
    const Symbol b = of(own.inputs[1]);
    if (own.detail == static_cast<int>(Relation::less)) {
      if (yes.id_ == a.id_ && no.id_ == b.id_) return make(Kind::lesser, {a, b});
      if (yes.id_ == b.id_ && no.id_ == a.id_) return make(Kind::greater, {b, a});
    }
    return make(Kind::choose, {a, b, yes, no}, own.detail);
  }

  friend Symbol operator+(Symbol a, Symbol b) { return make(Kind::add, {a, b}); }
  friend Symbol operator-(Symbol a, Symbol b) { return make(Kind::subtract, {a, b}); }
  friend Symbol operator*(Symbol a, Symbol b) { return make(Kind::multiply, {a, b}); }
  friend Symbol operator/(Symbol a, Symbol b) { return make(Kind::divide, {a, b}); }
  friend Symbol operator-(Symbol x) { return make(Kind::bit_xor, {x, Symbol(T{-0.0})}); }
  friend Symbol operator<(Symbol a, Symbol b) { return compare(Relation::less, a, b); }
  friend Symbol operator<=(Symbol a, Symbol b) { return compare(Relation::less_equal, a, b); }
  friend Symbol operator>(Symbol a, Symbol b) { return b < a; }
  friend Symbol operator>=(Symbol a, Symbol b) { return b <= a; }
  friend Symbol operator==(Symbol a, Symbol b) { return compare(Relation::equal, a, b); }
  friend Symbol operator!=(Symbol a, Symbol b) { return compare(Relation::not_equal, a, b); }

 private:
  Symbol(cpu::jit::TermId id, std::nullptr_t /*tag*/) : id_(id) {}

  static Symbol from_bits(Bits bits) { return make(Kind::constant, {}, bits); }
  static Symbol compare(Relation relation, Symbol a, Symbol b) {
    return make(Kind::choose, {a, b, Symbol(1), Symbol(0)}, static_cast<int>(relation));
  }
  Term term() const { return Tracer::current()[id_]; }

  cpu::jit::TermId id_;
};

// clang-format off
template <class T> Symbol<T> select(Symbol<T> condition, Symbol<T> a, Symbol<T> b) { return condition.choose(a, b); }
template <class T> Symbol<T> negate(Symbol<T> x) { return -x; }
template <class T> Symbol<T> abs(Symbol<T> x) { return x.magnitude(); }
template <class T> Symbol<T> nearbyint(Symbol<T> x) { return x.rounded(cpu::jit::Rounding::nearest); }
template <class T> Symbol<T> floor(Symbol<T> x) { return x.rounded(cpu::jit::Rounding::down); }
template <class T> Symbol<T> ceil(Symbol<T> x) { return x.rounded(cpu::jit::Rounding::up); }
template <class T> Symbol<T> sqrt(Symbol<T> x) { return Symbol<T>::make(Symbol<T>::Kind::sqrt, {x}); }
template <class T> Symbol<T> to_exponent(Symbol<T> x) { return Symbol<T>::make(Symbol<T>::Kind::to_exponent, {x}); }
// clang-format on

template <class T>
Symbol<T> multiply_add(Symbol<T> a, Symbol<T> b, Symbol<T> c) {
  return Symbol<T>::make(Symbol<T>::Kind::multiply_add, {a, b, c});
}

}  // namespace orrery::math
