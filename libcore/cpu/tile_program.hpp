#pragma once

// A chain of elementwise nodes as a short program over tiles that fit in the first-level cache.

#include <variant>
#include <vector>

#include "cpu/block.hpp"
#include "cpu/jit/code.hpp"
#include "cpu/loops.hpp"

namespace orrery::cpu {

// Where an instruction reads or writes a tile.
struct Port {
  // `rows` is a matrix of the program's width, such as a bias repeated down the rows, or a slice.
  enum class Kind : std::uint8_t { tile, dense, uniform, rows };

  Kind kind = Kind::tile;
  // The number of a temporary tile, or else the position in `place` of the view's first element.
  Index start = 0;
  Place place;
  // For `rows`. The second is 0 or 1.
  Index row_stride = 0;
  Index column_stride = 0;
};

// Gathers a view that nothing else can read.
struct CopyInstruction {
  Port result;
  Place source;
  Layout view;
};

// Takes neighbouring columns of a matrix to neighbouring tiles.
struct ColumnsInstruction {
  Port first_result;
  Place source;
  // Of the first column.
  Layout view;
  Index columns;
};

// One op.
struct LoopInstruction {
  Loop loop;
  Port result;
  std::vector<Port> operands;
};

// A run of ops whose values stay in registers.
struct GeneratedInstruction {
  jit::Code code;
  // By stream.
  std::vector<Port> ports;
  bool goes_by_rows = false;
};

struct TileProgram {
  std::vector<std::variant<CopyInstruction, ColumnsInstruction, LoopInstruction, GeneratedInstruction>>
      instructions;
  // Operands and results that are worth fetching ahead.
  std::vector<Port> streams;
  // Of the `rows` ports, or 0 if there are none.
  Index width = 0;
  Index tile_count = 0;
  // The largest, in bytes.
  Index element_size = 1;

  void run(const Block& block, Index first, Index count) const;
};

}  // namespace orrery::cpu
