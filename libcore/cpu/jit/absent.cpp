// For builds with no generator. Each op of a chain is then a loop of its own.

#ifndef ORRERY_JIT

#include <orrery/core/error.hpp>

#include "cpu/jit/code.hpp"

namespace orrery::cpu::jit {

bool is_available() { return false; }

Index passes_for_row(Index columns, Dtype /*dtype*/) { return columns; }

Code generate(const Formula& /*formula*/) { throw Error("this build generates no machine code"); }

}  // namespace orrery::cpu::jit

#endif
