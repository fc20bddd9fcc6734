#include "cpu/jit/formula.hpp"

#include <utility>

#include "cpu/block.hpp"
#include "cpu/functors.hpp"

namespace orrery::cpu::jit {
namespace {

// The others call libmvec, or take integers.
// clang-format off
constexpr std::array traceable{
    MapOp::negate, MapOp::abs, MapOp::sign, MapOp::floor, MapOp::ceil, MapOp::round, MapOp::relu, MapOp::sqrt,
    MapOp::exp, MapOp::expm1, MapOp::tanh, MapOp::sigmoid, MapOp::softplus, MapOp::logaddexp,
    MapOp::add, MapOp::subtract, MapOp::multiply, MapOp::divide, MapOp::maximum, MapOp::minimum, MapOp::gate,
    MapOp::less, MapOp::less_equal, MapOp::equal, MapOp::not_equal, MapOp::clip, MapOp::where};
// clang-format on

template <MapOp op, class T>
TermId run_functor(std::span<const TermId> operands) {
  const auto at = [&](int i) { return math::Symbol<T>::of(operands[i]); };
  if constexpr (op == MapOp::where) {
    return math::select(at(0), at(1), at(2)).id();
  } else {
    return [&]<int... i>(std::integer_sequence<int, i...>) {
      return functor<op>(at(i)...).id();
    }(std::make_integer_sequence<int, arity(op)>{});
  }
}

template <class T>
constexpr auto functors = []<std::size_t... i>(std::index_sequence<i...>) {
  return std::array{run_functor<traceable[i], T>...};
}(std::make_index_sequence<traceable.size()>{});

thread_local Tracer* running = nullptr;

}  // namespace

bool can_trace(MapOp op) { return std::ranges::count(traceable, op) > 0; }

int count_terms(MapOp op) {
  return is_transcendental(op) ? 16 : op == MapOp::sqrt || op == MapOp::divide ? 6 : 1;
}

Tracer& Tracer::current() { return *running; }

TermId Tracer::add(const Term& term) {
  const auto [entry, is_new] = known_.try_emplace(term, static_cast<TermId>(formula_.terms.size()));
  if (is_new) formula_.terms.push_back(term);
  return entry->second;
}

std::int64_t Tracer::add_stream(const Stream& stream) {
  formula_.streams.push_back(stream);
  return std::ssize(formula_.streams) - 1;
}

TermId Tracer::load(const Stream& stream) {
  return add({.kind = Term::Kind::load, .detail = add_stream(stream)});
}

void Tracer::store(const Stream& stream, TermId value) {
  add({Term::Kind::store, {value, no_term, no_term, no_term}, add_stream(stream)});
}

TermId Tracer::apply(MapOp op, std::span<const TermId> operands) {
  running = this;
  const auto index = std::ranges::find(traceable, op) - traceable.begin();
  return dispatch_real(formula_.dtype, [&]<class T>(T) { return functors<T>[index](operands); });
}

Formula Tracer::finish() && {
  const std::vector<Term> terms = std::exchange(formula_.terms, {});
  std::vector<bool> needed(terms.size());
  for (std::size_t id = terms.size(); id-- > 0;) {
    if (terms[id].kind == Term::Kind::store) needed[id] = true;
    for (const TermId input : terms[id].inputs) {
      if (needed[id] && input != no_term) needed[input] = true;
    }
  }
  std::vector<TermId> renumbered(terms.size());
  for (std::size_t id = 0; id < terms.size(); ++id) {
    if (!needed[id]) continue;
    renumbered[id] = static_cast<TermId>(formula_.terms.size());
    for (TermId& input : formula_.terms.emplace_back(terms[id]).inputs) {
      if (input != no_term) input = renumbered[input];
    }
  }
  return std::move(formula_);
}

}  // namespace orrery::cpu::jit
