#pragma once

#include "graph/primitive.hpp"

namespace orrery::cpu {

// One elementwise primitive over `count` dense elements. The result may be the same memory as an operand of
// its type.
struct LoopArguments {
  Index count;
  void* result;
  std::array<const void*, 3> operands;
  // Bit i is set if operand i is a single element that stands for all.
  unsigned uniform;
};

using Loop = void (*)(const LoopArguments&);

// `operand` is the dtype of the last operand.
Loop loop_for(MapOp op, Dtype operand, Dtype result);

}  // namespace orrery::cpu
