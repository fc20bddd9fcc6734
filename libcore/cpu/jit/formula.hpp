#pragma once

// Elementwise work as a straight line of vector instructions, before any of them has a register.

#include <array>
#include <map>
#include <span>
#include <vector>

#include "graph/primitive.hpp"

namespace orrery::cpu::jit {

// An operand or a result, seen as a matrix of the formula's rows and columns.
struct Stream {
  // Each row follows the one before, whatever their length.
  static constexpr Index dense = -1;

  bool is_bool = false;
  // Otherwise one element stands for its whole row.
  bool has_columns = true;
  // In elements, or `dense`.
  Index row_stride = dense;

  auto operator<=>(const Stream&) const = default;
};

enum class Relation : std::uint8_t { less, less_equal, equal, not_equal };
enum class Rounding : std::uint8_t { nearest, down, up };

using TermId = int;
inline constexpr TermId no_term = -1;

// Every term is a vector of reals. A bool is 0 or 1.
struct Term {
  enum class Kind : std::uint8_t {
    constant,  // whose bits are `detail`
    load,      // from stream `detail`
    store,     // to stream `detail`
    add,
    subtract,
    multiply,
    divide,
    multiply_add,
    sqrt,
    round,        // by the Rounding `detail`
    lesser,       // a < b ? a : b
    greater,      // a > b ? a : b
    choose,       // c where the Relation `detail` holds between a and b, and otherwise d
    bit_and,      //
    bit_xor,      //
    to_exponent,  // shifts the lowest bits past the mantissa
  };

  Kind kind;
  std::array<TermId, 4> inputs{no_term, no_term, no_term, no_term};
  std::int64_t detail = 0;

  auto operator<=>(const Term&) const = default;
};

// Terms come after their inputs.
struct Formula {
  Dtype dtype;
  std::vector<Stream> streams;
  std::vector<Term> terms;

  // The term is the same all along a row, and can be read again at any time.
  bool is_repeated(const Term& term) const {
    return term.kind == Term::Kind::constant ||
           (term.kind == Term::Kind::load && !streams[term.detail].has_columns);
  }

  auto operator<=>(const Formula&) const = default;
};

// Whether the op's functor can be traced, and roughly how many terms it makes.
bool can_trace(MapOp op);
int count_terms(MapOp op);

// Writes a formula by running the functors on symbols. Equal terms are written once.
class Tracer {
 public:
  explicit Tracer(Dtype dtype) : formula_{dtype} {}

  TermId load(const Stream& stream);
  TermId apply(MapOp op, std::span<const TermId> operands);
  void store(const Stream& stream, TermId value);
  // Without the terms that no store needs.
  Formula finish() &&;

  // For symbols: the tracer whose `apply` is running on this thread.
  static Tracer& current();
  TermId add(const Term& term);
  const Term& operator[](TermId id) const { return formula_.terms[id]; }

 private:
  std::int64_t add_stream(const Stream& stream);

  Formula formula_;
  std::map<Term, TermId> known_;
};

}  // namespace orrery::cpu::jit
