// Assembles a chain of elementwise nodes into a `TileProgram`.

#include <optional>

#include "cpu/copy.hpp"
#include "cpu/tile_program.hpp"

namespace orrery::cpu {
namespace {

MapOp op_of(const Node& node) { return std::get<Map>(node.primitive).op; }

// How to read `view` without a copy. A tile if that is impossible.
Port port_for(const Place& place, const Layout& view) {
  if (view.is_dense()) return {Port::Kind::dense, view.offset, place};
  if (view.is_uniform()) return {Port::Kind::uniform, view.offset, place};
  return {};
}

Instruction copy_instruction(const Place& place, const Layout& view, const Port& result) {
  return {.result = result, .operands = {Port{.place = place}}, .view = view};
}

// Turns a chain into instructions, giving a temporary tile to each value for as long as it is needed.
class Assembler {
 public:
  explicit Assembler(const KernelSpec& spec) : spec_(spec) {
    for (const Node* node : spec.nodes) {
      for (const Operand& operand : node->operands) ++value_for(operand).reads_left;
    }
    for (std::size_t first = 0, end = 0; first < spec.nodes.size(); first = end) {
      for (end = first + 1; end < spec.nodes.size() && shares_passage(*spec.nodes[first], *spec.nodes[end]);)
        ++end;
      assemble_passage(first, end);
    }
    if (program_.passages.size() == 1) program_.streams.clear();
  }

  BlockKernel kernel() && {
    const Index row_size = spec_.node().size() / spec_.node().rows;
    return [program = std::move(program_), row_size](const Block& block) {
      program.run(block, block.first(row_size), block.count(row_size));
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
    if (free_tiles_.empty()) return {Port::Kind::tile, program_.tile_count++};
    const Port tile{Port::Kind::tile, free_tiles_.back()};
    free_tiles_.pop_back();
    return tile;
  }

  // Large buffers outside the job's scratch are unlikely to be in this core's cache.
  void note_stream(const Port& port) {
    const bool is_distant = port.place.slot != Place::scratch && spec_.node().size() >= (1 << 16);
    if (port.kind == Port::Kind::dense && is_distant) program_.streams.push_back(port);
  }

  Port read(const Operand& operand) {
    Value& value = value_for(operand);
    if (value.port) return *value.port;
    const Place& place = spec_.places[operand.node];
    Port port = port_for(place, value.view);
    if (port.kind == Port::Kind::tile) {
      port = take_tile();
      program_.passages.push_back({{copy_instruction(place, value.view, port)}});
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

  static bool shares_passage(const Node& first, const Node& node) {
    const auto is_cheap = [&](const Node& each) {
      return each.dtype == first.dtype && suits_accumulator(op_of(each), each.dtype);
    };
    return first.size() * size_of(first.dtype) >= strip_size && is_cheap(first) && is_cheap(node);
  }

  void assemble_passage(std::size_t first, std::size_t end) {
    // Copies come first, since they would interrupt it.
    const auto own = spec_.ids.subspan(first, end - first);
    for (std::size_t i = first; i < end; ++i) {
      for (const Operand& operand : spec_.nodes[i]->operands) {
        if (std::ranges::find(own, operand.node) == own.end()) read(operand);
      }
    }
    Passage passage{.dtype = spec_.nodes[first]->dtype};
    for (std::size_t i = first; i < end; ++i) {
      passage.instructions.push_back(assemble(*spec_.nodes[i], spec_.ids[i]));
      if (own.size() > 1) add_operations(passage, i, i + 1 < end ? spec_.nodes[i + 1] : nullptr);
    }
    if (own.size() > 1) passage.operations.emplace_back(finish_operation(passage.dtype), Port{});
    program_.passages.push_back(std::move(passage));
  }

  Value& result_of(const Node& node, NodeId id) {
    return value_for({id, node.dtype, Layout::dense(node.shape)});
  }

  Instruction assemble(const Node& node, NodeId id) {
    Instruction instruction{.loop = loop_for(op_of(node), node.operands.back().dtype, node.dtype)};
    program_.element_size = std::max(program_.element_size, size_of(node.dtype));
    for (const Operand& operand : node.operands) {
      program_.element_size = std::max(program_.element_size, size_of(operand.dtype));
      instruction.add_operand(read(operand));
    }
    release(node, true);
    const Place& place = spec_.places[id];
    instruction.result = place.slot == Place::nowhere ? take_tile() : Port{Port::Kind::dense, 0, place};
    note_stream(instruction.result);
    release(node, false);
    result_of(node, id).port = instruction.result;
    return instruction;
  }

  // For the passage's latest instruction, which is node `i` of the chain. The accumulator holds the result of
  // the one before.
  void add_operations(Passage& passage, std::size_t i, const Node* next) {
    const Node& node = *spec_.nodes[i];
    const Instruction& instruction = passage.instructions.back();
    const auto is_uniform = [](const Port& port) { return port.kind == Port::Kind::uniform; };
    const std::array ports{instruction.operands[0], instruction.operands[instruction.operand_count - 1]};
    const auto is_held = [&](const Operand& operand) {
      return passage.instructions.size() > 1 && operand.node == spec_.ids[i - 1];
    };
    const bool holds_left = is_held(node.operands.front());
    const bool holds_right = is_held(node.operands.back());
    const int held = holds_left || (!holds_right && !is_uniform(ports[0])) ? 0 : 1;
    if (!holds_left && !holds_right)
      passage.operations.emplace_back(load_operation(node.dtype, is_uniform(ports[held])), ports[held]);
    const Held side = ports[0] == ports[1] ? Held::both : held == 0 ? Held::left : Held::right;
    const Port& other = ports[1 - held];
    passage.operations.emplace_back(apply_operation(op_of(node), node.dtype, side, is_uniform(other)), other);

    const auto read_next =
        next == nullptr ? 0 : std::ranges::count(next->operands, spec_.ids[i], &Operand::node);
    if (instruction.result.kind != Port::Kind::tile || result_of(node, spec_.ids[i]).reads_left > read_next)
      passage.operations.emplace_back(store_operation(node.dtype), instruction.result);
  }

  const KernelSpec& spec_;
  std::vector<Value> values_;
  TileProgram program_;
  std::vector<Index> free_tiles_;
};

}  // namespace

BlockKernel map_kernel(const KernelSpec& spec) {
  const Node& node = spec.node();
  const bool plain_copy =
      spec.nodes.size() == 1 && op_of(node) == MapOp::convert && node.operands[0].dtype == node.dtype;
  if (!plain_copy) return Assembler(spec).kernel();
  return [source = spec.place(0), view = spec.layout(0).collapsed(), result = spec.result(),
          row_size = node.size() / node.rows](const Block& block) {
    const Index first = block.first(row_size);
    copy_range(block.address(result, first), block, source, view, first, block.count(row_size));
  };
}

}  // namespace orrery::cpu
