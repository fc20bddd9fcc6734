// When registers run out, the value that is needed last gives way (Belady 1966).

#include "cpu/jit/registers.hpp"

#include <algorithm>

namespace orrery::cpu::jit {
namespace {

constexpr int none = -1;

// A value is a term for one of the vectors. All of them share a repeated term.
class Allocator {
 public:
  Allocator(const Formula& formula, int vectors, int registers)
      : formula_(formula),
        vectors_(vectors),
        values_(formula.terms.size() * vectors),
        holders_(registers, none) {
    for (int value = static_cast<int>(values_.size()) - 1; value >= 0; --value) {
      for (const int input : inputs_of(value)) {
        if (input != none) values_[input].uses.push_back(value);
      }
    }
    for (int value = 0; value < std::ssize(values_); ++value) {
      if (!formula.is_repeated(term_of(value))) compute(value);
    }
  }

  std::vector<Placed> body() && { return std::move(body_); }

 private:
  struct Value {
    // The values that have yet to read it, the next one last.
    std::vector<int> uses;
    int holder = none;
    int slot = none;
  };

  const Term& term_of(int value) const { return formula_.terms[value / vectors_]; }

  std::array<int, 4> inputs_of(int value) const {
    std::array inputs = term_of(value).inputs;
    for (int& input : inputs) {
      if (input != no_term)
        input = input * vectors_ + (formula_.is_repeated(formula_.terms[input]) ? 0 : value % vectors_);
    }
    return inputs;
  }

  // The inputs of the value being computed are needed next, so they are never the ones to go.
  int take_register(int value) {
    auto chosen = std::ranges::find(holders_, none);
    if (chosen == holders_.end()) {
      chosen = std::ranges::max_element(holders_, {}, [&](int held) { return values_[held].uses.back(); });
      Value& evicted = values_[*chosen];
      // A stream is not read again, since a result may have overwritten it.
      if (evicted.slot == none && !formula_.is_repeated(term_of(*chosen))) {
        evicted.slot = slots_++;
        body_.push_back({Placed::Action::spill, {}, evicted.holder, evicted.slot});
      }
      evicted.holder = none;
    }
    *chosen = value;
    return values_[value].holder = static_cast<int>(chosen - holders_.begin());
  }

  int fetch(int value) {
    const Value& state = values_[value];
    if (state.holder != none) return state.holder;
    const int target = take_register(value);
    body_.push_back(state.slot == none ? Placed{Placed::Action::compute, term_of(value), target, 0}
                                       : Placed{Placed::Action::unspill, {}, target, state.slot});
    return target;
  }

  void compute(int value) {
    const std::array inputs = inputs_of(value);
    Term term = term_of(value);
    std::ranges::transform(inputs, term.inputs.begin(),
                           [&](int input) { return input == none ? none : fetch(input); });
    for (const int input : inputs) {
      if (input == none) continue;
      values_[input].uses.pop_back();
      if (values_[input].uses.empty()) holders_[values_[input].holder] = none;
    }
    const int target = term.kind == Term::Kind::store ? none : take_register(value);
    body_.push_back({Placed::Action::compute, term, target, value % vectors_});
  }

  const Formula& formula_;
  int vectors_;
  std::vector<Value> values_;
  // By register.
  std::vector<int> holders_;
  int slots_ = 0;
  std::vector<Placed> body_;
};

}  // namespace

int peak_pressure(const Formula& formula) {
  std::vector<bool> is_alive(formula.terms.size());
  int alive = 0;
  int peak = 0;
  for (std::size_t id = formula.terms.size(); id-- > 0;) {
    if (is_alive[id]) --alive;
    for (const TermId input : formula.terms[id].inputs) {
      if (input == no_term || is_alive[input] || formula.is_repeated(formula.terms[input])) continue;
      is_alive[input] = true;
      peak = std::max(peak, ++alive);
    }
  }
  return peak;
}

std::vector<Placed> assign_registers(const Formula& formula, int vectors, int registers) {
  return Allocator(formula, vectors, registers).body();
}

}  // namespace orrery::cpu::jit
