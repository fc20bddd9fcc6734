#pragma once

// A chain of elementwise nodes as a short program over tiles that fit in the first-level cache.

#include <vector>

#include "cpu/accumulator.hpp"
#include "cpu/block.hpp"
#include "cpu/loops.hpp"

namespace orrery::cpu {

// Where an instruction reads or writes a tile.
struct Port {
  enum class Kind : std::uint8_t { tile, dense, uniform };

  Kind kind = Kind::tile;
  // The number of a temporary tile, or else the position in `place` of the view's first element.
  Index start = 0;
  Place place;

  bool operator==(const Port&) const = default;
};

struct Instruction {
  // Runs `loop`, or if there is none, copies `view` of the first operand's place.
  Loop loop = nullptr;
  Port result;
  std::array<Port, 3> operands;
  int operand_count = 0;
  unsigned uniform = 0;
  Layout view;

  void add_operand(const Port& port) {
    if (port.kind == Port::Kind::uniform) uniform |= 1U << operand_count;
    operands[operand_count++] = port;
  }
};

// One instruction, or several cheap ones of one dtype. Those also have `operations`, which do the same to
// whole strips in the accumulator.
struct Passage {
  std::vector<Instruction> instructions;
  std::vector<std::pair<Operation::Code, Port>> operations;
  Dtype dtype = float32;
};

struct TileProgram {
  std::vector<Passage> passages;
  // Operands and results that are worth fetching ahead.
  std::vector<Port> streams;
  Index tile_count = 0;
  // The largest, in bytes.
  Index element_size = 1;

  void run(const Block& block, Index first, Index count) const;
};

}  // namespace orrery::cpu
