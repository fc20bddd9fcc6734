#include "cpu/tile_program.hpp"

#include "cpu/copy.hpp"
#include "graph/plan.hpp"

namespace orrery::cpu {
namespace {

constexpr Index tile_room = 64 << 10;
constexpr Index shortest_tile = 64;
static_assert(3 * max_chain_length * shortest_tile * sizeof(double) <= tile_room);

// Elements [first, first + length) of a block.
struct Tile {
  const Block& block;
  std::byte* temporaries;
  Index tile_bytes;
  Index first;
  Index length;

  std::byte* address(const Port& port) const {
    if (port.kind == Port::Kind::tile) return temporaries + port.start * tile_bytes;
    return block.address(port.place, port.kind == Port::Kind::dense ? port.start + first : port.start);
  }

  void run(const Instruction& instruction) const {
    if (instruction.loop == nullptr) {
      return copy_range(address(instruction.result), block, instruction.operands[0].place, instruction.view,
                        first, length);
    }
    LoopArguments arguments{length, address(instruction.result), {}, instruction.uniform};
    for (int i = 0; i < instruction.operand_count; ++i)
      arguments.operands[i] = address(instruction.operands[i]);
    instruction.loop(arguments);
  }

  // Returns what is left.
  Tile run_whole_strips(const Passage& passage) const {
    const Index size = size_of(passage.dtype);
    const Index bytes = passage.operations.empty() ? 0 : length * size & -strip_size;
    if (bytes == 0) return *this;
    // A load, an op and a store for each instruction, and the finish.
    std::array<Operation, 3 * max_chain_length + 1> operations;
    for (auto* next = operations.data(); const auto& [code, port] : passage.operations)
      *next++ = {code, address(port)};
    accumulate(operations.data(), passage.dtype, bytes);
    const Index done = size == 4 ? bytes / 4 : bytes / 8;
    return {block, temporaries + bytes, tile_bytes, first + done, length - done};
  }

  // Every `step`-th cache line of the `count` elements that follow.
  void fetch_ahead(const Port& stream, Index count, Index first_line, Index step) const {
    const Index size = stream.place.element_size;
    const std::byte* const next = address(stream) + length * size;
    for (Index line = first_line; line * 64 < count * size; line += step)
      __builtin_prefetch(next + line * 64, 0, 2);
  }
};

}  // namespace

void TileProgram::run(const Block& block, Index first, Index count) const {
  alignas(64) std::array<std::byte, tile_room> temporaries;
  const Index tile_bytes = tile_count <= 8 ? 4096 : tile_count <= 32 ? 2048 : shortest_tile * 8;
  const Index tile_length = passages.size() == 1 && tile_count == 0 ? count : tile_bytes / element_size;
  for (Index at = first, end = first + count; at < end; at += tile_length) {
    const Tile tile{block, temporaries.data(), tile_bytes, at, std::min(tile_length, end - at)};
    for (const Passage& passage : passages) {
      // The hardware would only fetch an operand while its own passage runs, and idle during the others.
      for (const Port& stream : streams) {
        tile.fetch_ahead(stream, std::min(tile_length, end - at - tile.length), &passage - passages.data(),
                         std::ssize(passages));
      }
      const Tile rest = tile.run_whole_strips(passage);
      if (rest.length == 0) continue;
      for (const Instruction& instruction : passage.instructions) rest.run(instruction);
    }
  }
}

}  // namespace orrery::cpu
