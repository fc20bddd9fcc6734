#pragma once

#include <memory>

#include "cpu/jit/formula.hpp"

namespace orrery::cpu::jit {

// A formula as machine code.
struct Code {
  // `streams` holds the address of each one's first element, and is overwritten.
  void (*run)(std::byte** streams, Index rows, Index columns) = nullptr;
  // Keeps the memory that `run` points into.
  std::shared_ptr<const void> memory;
};

// False in a build with no generator, and in a process that may not make memory executable.
bool is_available();

// Passes through the formula that a row of this length takes.
Index passes_for_row(Index columns, Dtype dtype);

// Equal formulas share their code.
Code generate(const Formula& formula);

}  // namespace orrery::cpu::jit
