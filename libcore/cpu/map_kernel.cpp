// Assembles a chain of elementwise nodes into a `TileProgram`.

#include <optional>
#include <utility>

#include "cpu/copy.hpp"
#include "cpu/tile_program.hpp"

namespace orrery::cpu {
namespace {

MapOp op_of(const Node& node) { return std::get<Map>(node.primitive).op; }

// Generated code holds bools and one type of real. This is that type, `boolean` if either will do, or
// nothing.
std::optional<Dtype> generated_dtype(const Node& node) {
  const Dtype operand = node.operands.back().dtype;
  const Dtype dtype = operand == boolean ? node.dtype : operand;
  const bool has_code = op_of(node) == MapOp::convert ? dtype == node.dtype : jit::can_trace(op_of(node));
  if (has_code && (is_floating(dtype) || dtype == boolean) && jit::is_available()) return dtype;
  return std::nullopt;
}

// The length of the rows in which generated code should read broadcasts and slices where they lie, or 0.
// Short rows leave lanes empty, so a long chain does better to copy them first.
Index choose_width(const KernelSpec& spec) {
  constexpr Index least_alone = 1 << 13;
  constexpr Index terms_in_copy = 6;
  if (spec.nodes.size() == 1 && spec.node().size() < least_alone) return 0;
  Index width = 0;
  Index terms = 0;
  Index copies = 0;
  Dtype real = float32;
  for (const Node* node : spec.nodes) {
    const std::optional<Dtype> dtype = generated_dtype(*node);
    if (!dtype) continue;
    if (dtype == float64) real = float64;
    terms += jit::count_terms(op_of(*node));
    for (const Operand& operand : node->operands) {
      const Layout view = operand.layout.collapsed();
      if (view.shape.rank() != 2 || view.strides[1] > 1 || (width > 0 && view.shape[1] != width)) continue;
      width = view.shape[1];
      ++copies;
    }
  }
  if (width == 0) return 0;
  constexpr Index rows = 64;
  const Index by_rows = rows * jit::passes_for_row(width, real);
  const Index flat = jit::passes_for_row(rows * width, real);
  return terms * (by_rows - flat) <= terms_in_copy * copies * std::max(rows, flat) ? width : 0;
}

// Turns a chain into instructions, giving a temporary tile to each value that passes between them.
class Assembler {
 public:
  explicit Assembler(const KernelSpec& spec) : spec_(spec), program_{.width = choose_width(spec)} {
    for (std::size_t i = 0; i < spec.nodes.size(); ++i) {
      for (const Operand& operand : spec.nodes[i]->operands) {
        value_for(operand).last_reader = i;
        program_.element_size =
            std::max({program_.element_size, size_of(operand.dtype), size_of(spec.nodes[i]->dtype)});
      }
    }
    while (position_ < spec.nodes.size()) {
      const auto [end, dtype] = generated_run(position_);
      if (end > position_ + 1 || (end > position_ && reads_by_rows(*spec.nodes[position_]))) {
        add_generated(position_, end, dtype);
        move_to(end);
      } else {
        add_loop(position_);
        move_to(position_ + 1);
      }
    }
    if (program_.instructions.size() == 1) program_.streams.clear();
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
    // A position in the chain.
    std::size_t last_reader = 0;
    std::optional<Port> port;
    // In the formula being traced.
    jit::TermId term = jit::no_term;
  };

  std::vector<Value>::iterator find_value(NodeId node, const Layout& view) {
    return std::ranges::find_if(values_,
                                [&](const Value& value) { return value.node == node && value.view == view; });
  }

  Value& value_for(const Operand& operand) {
    const Layout view = operand.layout.collapsed();
    const auto found = find_value(operand.node, view);
    return found != values_.end() ? *found : values_.emplace_back(operand.node, view);
  }

  Value& result_of(std::size_t i) {
    return value_for({spec_.ids[i], spec_.nodes[i]->dtype, Layout::dense(spec_.nodes[i]->shape)});
  }

  // Where the nodes from `first` on stop fitting into one formula, and its dtype.
  std::pair<std::size_t, Dtype> generated_run(std::size_t first) const {
    Dtype real = boolean;
    std::size_t end = first;
    for (; end < spec_.nodes.size(); ++end) {
      const std::optional<Dtype> own = generated_dtype(*spec_.nodes[end]);
      if (!own || (own != boolean && real != boolean && own != real)) break;
      if (own != boolean) real = *own;
    }
    return {end, real == boolean ? float32 : real};
  }

  bool fits_rows(const Layout& view) const {
    return view.shape.rank() == 2 && view.shape[1] == program_.width && view.strides[0] >= 0 &&
           (view.strides[1] == 0 || view.strides[1] == 1);
  }

  bool reads_by_rows(const Node& node) const {
    return std::ranges::any_of(node.operands,
                               [&](const Operand& x) { return fits_rows(x.layout.collapsed()); });
  }

  Port take_tile() {
    if (free_tiles_.empty()) return {Port::Kind::tile, program_.tile_count++};
    const Port tile{Port::Kind::tile, free_tiles_.back()};
    free_tiles_.pop_back();
    return tile;
  }

  // Frees the tiles that are done with.
  void move_to(std::size_t position) {
    position_ = position;
    for (Value& value : values_) {
      value.term = jit::no_term;
      if (value.last_reader >= position || !value.port || value.port->kind != Port::Kind::tile) continue;
      free_tiles_.push_back(value.port->start);
      value.port.reset();
    }
  }

  // Large buffers outside the job's scratch are unlikely to be in this core's cache.
  Port dense_port(const Place& place, Index start) {
    const Port port{Port::Kind::dense, start, place};
    if (place.slot != Place::scratch && spec_.node().size() >= (1 << 16)) program_.streams.push_back(port);
    return port;
  }

  Port read(Value& value, bool takes_rows) {
    if (value.port) return *value.port;
    const Place& place = spec_.places[value.node];
    const Layout& view = value.view;
    if (view.is_dense()) return value.port.emplace(dense_port(place, view.offset));
    if (view.is_uniform()) return {Port::Kind::uniform, view.offset, place};
    if (takes_rows && fits_rows(view))
      return {Port::Kind::rows, view.offset, place, view.strides[0], view.strides[1]};
    if (const std::optional<Port> column = read_columns_from(value)) return *column;
    const Port tile = value.port.emplace(take_tile());
    program_.instructions.emplace_back(CopyInstruction{tile, place, view});
    return tile;
  }

  // A column is read with those after it that the chain needs, if they are enough to pay for a transposition.
  std::optional<Port> read_columns_from(const Value& first) {
    if (first.view.shape.rank() > 1) return std::nullopt;
    std::vector<Value*> columns;
    for (Layout view = first.view;; ++view.offset) {
      const auto next = find_value(first.node, view);
      if (next == values_.end() || next->port || next->last_reader < position_) break;
      columns.push_back(&*next);
    }
    if (columns.size() < 4) return std::nullopt;
    const Port tile{Port::Kind::tile, program_.tile_count};
    for (Value* column : columns) column->port = {Port::Kind::tile, program_.tile_count++};
    program_.instructions.emplace_back(
        ColumnsInstruction{tile, spec_.places[first.node], first.view, std::ssize(columns)});
    return tile;
  }

  bool is_kept(std::size_t i) const { return spec_.places[spec_.ids[i]].slot != Place::nowhere; }

  Port write(std::size_t i) {
    return result_of(i).port.emplace(is_kept(i) ? dense_port(spec_.places[spec_.ids[i]], 0) : take_tile());
  }

  void add_loop(std::size_t i) {
    const Node& node = *spec_.nodes[i];
    LoopInstruction instruction{loop_for(op_of(node), node.operands.back().dtype, node.dtype)};
    for (const Operand& operand : node.operands)
      instruction.operands.push_back(read(value_for(operand), false));
    instruction.result = write(i);
    program_.instructions.emplace_back(std::move(instruction));
  }

  void add_generated(std::size_t first, std::size_t end, Dtype real) {
    GeneratedInstruction instruction;
    const auto stream_for = [&](const Port& port, Dtype dtype) -> jit::Stream {
      instruction.ports.push_back(port);
      if (port.kind == Port::Kind::rows) instruction.goes_by_rows = true;
      if (port.kind == Port::Kind::tile || port.kind == Port::Kind::dense) return {dtype == boolean};
      return {dtype == boolean, port.column_stride == 1, port.row_stride};
    };
    jit::Tracer tracer(real);
    for (std::size_t i = first; i < end; ++i) {
      const Node& node = *spec_.nodes[i];
      std::vector<jit::TermId> operands;
      for (const Operand& operand : node.operands) {
        Value& value = value_for(operand);
        if (value.term == jit::no_term)
          value.term = tracer.load(stream_for(read(value, true), operand.dtype));
        operands.push_back(value.term);
      }
      const jit::TermId term =
          op_of(node) == MapOp::convert ? operands[0] : tracer.apply(op_of(node), operands);
      result_of(i).term = term;
      if (is_kept(i) || result_of(i).last_reader >= end) tracer.store(stream_for(write(i), node.dtype), term);
    }
    instruction.code = jit::generate(std::move(tracer).finish());
    program_.instructions.emplace_back(std::move(instruction));
  }

  const KernelSpec& spec_;
  TileProgram program_;
  // The first node that has no instruction yet.
  std::size_t position_ = 0;
  std::vector<Value> values_;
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
