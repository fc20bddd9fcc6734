#pragma once

#include "cpu/jit/formula.hpp"

namespace orrery::cpu::jit {

// One instruction of a loop's body.
struct Placed {
  enum class Action : std::uint8_t { compute, spill, unspill };

  Action action;
  // For `compute`. Its inputs are registers.
  Term term;
  // The register that is written, or spilled.
  int target;
  // Which of the body's vectors a load or store takes, or else the place on the stack.
  int index;
};

// The most terms that are alive at once, apart from repeated ones.
int peak_pressure(const Formula& formula);

// The formula on `vectors` neighbouring vectors in step, which hides each instruction's latency.
std::vector<Placed> assign_registers(const Formula& formula, int vectors, int registers);

}  // namespace orrery::cpu::jit
