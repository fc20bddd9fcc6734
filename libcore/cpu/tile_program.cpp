#include "cpu/tile_program.hpp"

#include "cpu/copy.hpp"
#include "graph/plan.hpp"

namespace orrery::cpu {
namespace {

// Each op has at most three operands and a result.
constexpr Index most_ports = 4 * max_chain_length;
constexpr Index tile_room = 64 << 10;
static_assert(tile_room / most_ports >= 128);

// A block's elements from `first` on: whole rows of the program's width, or part of one.
struct Tile {
  const Block& block;
  std::byte* temporaries;
  Index tile_bytes;
  Index first;
  // Where that is in the `rows` ports.
  Index row;
  Index column;
  Index rows;
  Index columns;

  Index length() const { return rows * columns; }

  std::byte* address(const Port& port) const {
    if (port.kind == Port::Kind::tile) return temporaries + port.start * tile_bytes;
    const Index along =
        port.kind == Port::Kind::dense ? first : row * port.row_stride + column * port.column_stride;
    return block.address(port.place, port.start + along);
  }

  void operator()(const CopyInstruction& copy) const {
    copy_range(address(copy.result), block, copy.source, copy.view, first, length());
  }

  void operator()(const ColumnsInstruction& copy) const {
    const Index size = copy.source.element_size;
    const Index stride = copy.view.strides[0];
    copy_matrix(
        {address(copy.first_result), tile_bytes / size,
         block.address(copy.source, copy.view.offset + first * stride), 1, stride, copy.columns, length()},
        size);
  }

  void operator()(const LoopInstruction& instruction) const {
    LoopArguments arguments{length(), address(instruction.result), {}, 0};
    for (unsigned i = 0; const Port& port : instruction.operands) {
      if (port.kind == Port::Kind::uniform) arguments.uniform |= 1U << i;
      arguments.operands[i++] = address(port);
    }
    instruction.loop(arguments);
  }

  void operator()(const GeneratedInstruction& instruction) const {
    std::array<std::byte*, most_ports> addresses;
    std::ranges::transform(instruction.ports, addresses.begin(),
                           [&](const Port& port) { return address(port); });
    const bool by_rows = instruction.goes_by_rows;
    instruction.code.run(addresses.data(), by_rows ? rows : 1, by_rows ? columns : length());
  }

  // Every `step`-th cache line of the `count` elements that follow.
  void fetch_ahead(const Port& stream, Index count, Index first_line, Index step) const {
    const Index size = stream.place.element_size;
    const std::byte* const next = address(stream) + length() * size;
    for (Index line = first_line; line * 64 < count * size; line += step)
      __builtin_prefetch(next + line * 64, 0, 2);
  }
};

}  // namespace

void TileProgram::run(const Block& block, Index first, Index count) const {
  alignas(64) std::array<std::byte, tile_room> temporaries;
  const Index tile_bytes = std::min<Index>(tile_count <= 6    ? 4096
                                           : tile_count <= 15 ? 2048
                                                              : 1024 - 64,
                                           tile_room / (tile_count + 1) / 64 * 64);
  const Index longest = instructions.size() == 1 ? count : tile_bytes / element_size;
  for (Index at = first, end = first + count; at < end;) {
    Tile tile{block, temporaries.data(), tile_bytes, at, 0, 0, 1, std::min(longest, end - at)};
    if (width > 0) {
      tile.row = at / width;
      tile.column = at % width;
      if (tile.column == 0 && tile.columns >= width) tile.rows = tile.columns / width;
      tile.columns = std::min(tile.columns, width - tile.column);
    }
    at += tile.length();
    for (const auto& instruction : instructions) {
      // The hardware would only fetch an operand while its own instruction runs, and idle during the others.
      for (const Port& stream : streams) {
        tile.fetch_ahead(stream, std::min(longest, end - at), &instruction - instructions.data(),
                         std::ssize(instructions));
      }
      std::visit(tile, instruction);
    }
  }
}

}  // namespace orrery::cpu
