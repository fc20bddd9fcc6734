// A chain of elementwise nodes runs as a short program over tiles that fit in the first-level cache.

#include <optional>

#include "cpu/copy.hpp"
#include "cpu/loops.hpp"
#include "graph/plan.hpp"

namespace orrery::cpu {
namespace {

constexpr Index tile_room = 64 << 10;
constexpr Index shortest_tile = 64;
static_assert(3 * max_chain_length * shortest_tile * sizeof(double) <= tile_room);

// Where an instruction reads or writes a tile.
struct Port {
  enum class Kind : std::uint8_t { tile, dense, uniform };

  Kind kind = Kind::tile;
  // The number of a temporary tile, or else the position in `place` of the view's first element.
  Index start = 0;
  Place place;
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

// How to read `view` without a copy. A tile if that is impossible.
Port port_for(const Place& place, const Layout& view) {
  if (view.is_dense()) return {Port::Kind::dense, view.offset, place};
  if (view.is_uniform()) return {Port::Kind::uniform, view.offset, place};
  return {};
}

Instruction copy_instruction(const Place& place, const Layout& view, const Port& result) {
  return {.result = result, .operands = {Port{.place = place}}, .view = view};
}

// Runs elements [first, first + count) with `tile_count` temporary tiles, of elements up to `element_size`
// bytes.
void run_program(std::span<const Instruction> program, std::span<const Port> streams, Index tile_count,
                 Index element_size, const Block& block, Index first, Index count) {
  alignas(64) std::array<std::byte, tile_room> tiles;
  const Index tile_bytes = tile_count <= 8 ? 4096 : tile_count <= 32 ? 2048 : shortest_tile * 8;
  const Index tile_length = program.size() == 1 && tile_count == 0 ? count : tile_bytes / element_size;
  for (Index at = first; at < first + count; at += tile_length) {
    const Index length = std::min(tile_length, first + count - at);
    const auto address = [&](const Port& port) {
      if (port.kind == Port::Kind::tile) return tiles.data() + port.start * tile_bytes;
      return block.address(port.place, port.kind == Port::Kind::dense ? port.start + at : port.start);
    };
    for (const Instruction& instruction : program) {
      // The hardware would only fetch an operand while its own instruction runs, and idle during the others.
      for (const Port& stream : streams) {
        const Index ahead = std::min(tile_length, count - (at - first) - length) * stream.place.element_size;
        if (ahead <= 0) break;
        const std::byte* const next = address(stream) + length * stream.place.element_size;
        for (Index line = &instruction - program.data(); line * 64 < ahead; line += std::ssize(program)) {
          __builtin_prefetch(next + line * 64, 0, 2);
        }
      }
      if (instruction.loop == nullptr) {
        copy_range(address(instruction.result), block, instruction.operands[0].place, instruction.view, at,
                   length);
        continue;
      }
      LoopArguments arguments{length, address(instruction.result), {}, instruction.uniform};
      for (int i = 0; i < instruction.operand_count; ++i)
        arguments.operands[i] = address(instruction.operands[i]);
      instruction.loop(arguments);
    }
  }
}

// Turns a chain into instructions, giving a temporary tile to each value for as long as it is needed.
class Assembler {
 public:
  explicit Assembler(const KernelSpec& spec) : spec_(spec) {
    for (const Node* node : spec.nodes) {
      for (const Operand& operand : node->operands) ++value_for(operand).reads_left;
    }
    for (std::size_t i = 0; i < spec.nodes.size(); ++i) assemble(*spec.nodes[i], spec.ids[i]);
  }

  BlockKernel kernel() && {
    const Index row_size = spec_.node().size() / spec_.node().rows;
    return [program = std::move(program_), streams = std::move(streams_), tiles = tile_count_,
            size = element_size_, row_size](const Block& block) {
      run_program(program, streams, tiles, size, block, block.first(row_size), block.count(row_size));
    };
  }

 private:
  struct Value {
    NodeId node;
    Layout view;
    int reads_left = 0;
    std::optional<Port> port;
  };

  Value& value_for(const Operand& operand) {
    const Layout view = operand.layout.collapsed();
    const auto found = std::ranges::find_if(
        values_, [&](const Value& value) { return value.node == operand.node && value.view == view; });
    return found != values_.end() ? *found : values_.emplace_back(operand.node, view);
  }

  Port take_tile() {
    if (free_tiles_.empty()) return {Port::Kind::tile, tile_count_++};
    const Port tile{Port::Kind::tile, free_tiles_.back()};
    free_tiles_.pop_back();
    return tile;
  }

  // Large buffers outside the job's scratch are unlikely to be in this core's cache.
  void note_stream(const Port& port) {
    const bool is_distant = port.place.slot != Place::scratch && spec_.node().size() >= (1 << 16);
    if (port.kind == Port::Kind::dense && is_distant && spec_.nodes.size() > 1) streams_.push_back(port);
  }

  Port read(const Operand& operand) {
    Value& value = value_for(operand);
    if (value.port) return *value.port;
    const Place& place = spec_.places[operand.node];
    Port port = port_for(place, value.view);
    if (port.kind == Port::Kind::tile) {
      port = take_tile();
      program_.push_back(copy_instruction(place, value.view, port));
    }
    value.port = port;
    note_stream(port);
    return port;
  }

  // A result may overwrite an operand's tile only if their elements have the same size.
  void release(const Node& node, bool same_size) {
    for (const Operand& operand : node.operands) {
      if ((size_of(operand.dtype) == size_of(node.dtype)) != same_size) continue;
      Value& value = value_for(operand);
      if (--value.reads_left == 0 && value.port && value.port->kind == Port::Kind::tile) {
        free_tiles_.push_back(value.port->start);
      }
    }
  }

  void assemble(const Node& node, NodeId id) {
    Instruction instruction{
        .loop = loop_for(std::get<Map>(node.primitive).op, node.operands.back().dtype, node.dtype)};
    element_size_ = std::max(element_size_, size_of(node.dtype));
    for (const Operand& operand : node.operands) {
      element_size_ = std::max(element_size_, size_of(operand.dtype));
      instruction.add_operand(read(operand));
    }
    release(node, true);
    const Place& place = spec_.places[id];
    instruction.result = place.slot == Place::nowhere ? take_tile() : Port{Port::Kind::dense, 0, place};
    note_stream(instruction.result);
    release(node, false);
    value_for({id, node.dtype, Layout::dense(node.shape)}).port = instruction.result;
    program_.push_back(instruction);
  }

  const KernelSpec& spec_;
  std::vector<Value> values_;
  std::vector<Instruction> program_;
  std::vector<Port> streams_;
  std::vector<Index> free_tiles_;
  Index tile_count_ = 0;
  Index element_size_ = 1;
};

}  // namespace

BlockKernel map_kernel(const KernelSpec& spec) {
  const Node& node = spec.node();
  const bool plain_copy = spec.nodes.size() == 1 && std::get<Map>(node.primitive).op == MapOp::convert &&
                          node.operands[0].dtype == node.dtype;
  if (!plain_copy) return Assembler(spec).kernel();
  return [source = spec.place(0), view = spec.layout(0).collapsed(), result = spec.result(),
          row_size = node.size() / node.rows](const Block& block) {
    const Index first = block.first(row_size);
    copy_range(block.address(result, first), block, source, view, first, block.count(row_size));
  };
}

}  // namespace orrery::cpu
