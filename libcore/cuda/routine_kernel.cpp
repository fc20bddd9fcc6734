// Kernels that share out a node's items and call `kernels/routines.hpp` on each.

#include <fmt/core.h>

#include "cuda/compiler.hpp"
#include "cuda/kernel_source.hpp"

namespace orrery::cuda {
namespace {

class RoutineKernel {
 public:
  RoutineKernel(const Graph& graph, NodeId id, Numbers numbers)
      : graph_(graph), id_(id), node_(graph.nodes[id]), type_(type_name(node_.dtype)), code_(numbers) {
    code_.allow_indices_to(node_.size());
    for (const Operand& operand : node_.operands) code_.allow_indices_to(graph.nodes[operand.node].size());
  }

  KernelSource write() {
    if (node_.is<ScatterAdd>()) {
      scatter_add();
    } else if (node_.primitive == Primitive(Routine::cumsum)) {
      cumsum();
    } else {
      factorise(std::get<Routine>(node_.primitive));
    }
    return code_.finish(blocks_);
  }

 private:
  // The coordinates of this thread's item. A crew of `crew` threads shares each.
  std::vector<Name> share_out(const Shape& items, int crew = 1) {
    blocks_ = count_blocks(items.elements(), block_threads / crew);
    code_.line(
        fmt::format("const I item = I(blockIdx.x) * {} + threadIdx.x / {};", block_threads / crew, crew));
    code_.line(fmt::format("if (item >= {}) return;", code_.index(items.elements())));
    return code_.coordinates("item", items);
  }

  Name operand(std::size_t which, const std::vector<Name>& at) {
    const Operand& source = node_.operands[which];
    const Name buffer = code_.buffer(source.node, source.dtype, false);
    return fmt::format("{} + {}", buffer, code_.position(source.layout, at));
  }

  // A crew's members read what the others write.
  Name output(NodeId id, const Shape& shape, const std::vector<Name>& at) {
    code_.allow_indices_to(shape.elements());
    const Name buffer = code_.buffer(id, node_.dtype, true, false);
    return fmt::format("{} + {}", buffer, code_.position(Layout::dense(shape), at));
  }

  Name signed_number(Index value) {
    return fmt::format("{}Index({})", value < 0 ? "-" : "", code_.index(std::abs(value)));
  }

  void cumsum() {
    const Shape& shape = node_.operands[0].layout.shape;
    const std::vector<Name> at = share_out(shape.with(1, 1));
    const std::array arguments{operand(0, at), output(id_, shape, at), code_.index(shape[1]),
                               code_.index(shape[2])};
    call(fmt::format("cumsum<{}>", is_floating(node_.dtype) ? "double" : type_), arguments);
  }

  // Every thread of a column reads all its indices, so a column is cut up only as far as fills the GPU.
  void scatter_add() {
    constexpr Index enough_threads = Index{1} << 16;
    const Shape& shape = node_.operands[1].layout.shape;
    const Index length = std::get<ScatterAdd>(node_.primitive).length;
    const Index rows_each = (length - 1) / std::max<Index>(1, enough_threads / (shape[0] * shape[2])) + 1;
    const std::vector<Name> at = share_out(shape.with(1, (length - 1) / rows_each + 1));
    const std::vector<Name> top{at[0], "0", at[2]};
    const auto column = [&](const Name& start, Index stride) {
      return fmt::format("{{{}, {}}}", start, signed_number(stride));
    };
    const Name rows = signed_number(rows_each);
    const std::array arguments{column(operand(0, top), node_.operands[0].layout.strides[1]),
                               column(operand(1, top), node_.operands[1].layout.strides[1]),
                               code_.index(shape[1]),
                               column(output(id_, shape.with(1, length), top), shape[2]),
                               code_.index(length),
                               fmt::format("{} * {}", at[1], rows),
                               fmt::format("({} + 1) * {}", at[1], rows),
                               code_.fault()};
    call(fmt::format("scatter_add<{}>", type_), arguments);
  }

  void factorise(Routine routine) {
    constexpr Index most_for_one_thread = 128;
    const Shape& square = node_.operands[0].layout.shape;
    const Shape& sides = node_.operands.back().layout.shape;
    const int crew = square[1] * (square[1] + sides[2]) <= most_for_one_thread ? 1 : block_threads;
    const std::vector<Name> at = share_out({square[0], 1, 1}, crew);
    const bool solves = node_.operands.size() == 2;
    const bool is_triangular = routine == Routine::solve_lower || routine == Routine::solve_upper;

    std::vector arguments{operand(0, at)};
    if (is_triangular) arguments.emplace_back(routine == Routine::solve_lower ? "true" : "false");
    if (scratch_bytes(node_) > 0) arguments.push_back(output(scratch_of(graph_, id_), square, at));
    if (solves) arguments.push_back(operand(1, at));
    arguments.push_back(output(id_, {square[0], 1, node_.size() / square[0]}, at));
    if (solves) arguments.push_back(code_.index(sides[2]));
    call(fmt::format("Crew<{}, {}>({}).{}", type_, crew, code_.index(square[1]),
                     is_triangular ? "solve_triangular" : name_of(node_.primitive)),
         arguments);
  }

  void call(const std::string& function, std::span<const Name> arguments) {
    std::string list;
    for (const Name& argument : arguments) list += (list.empty() ? "" : ", ") + argument;
    code_.line(fmt::format("{}({});", function, list));
  }

  const Graph& graph_;
  NodeId id_;
  const Node& node_;
  std::string_view type_;
  Code code_;
  unsigned blocks_ = 0;
};

}  // namespace

Index scratch_bytes(const Node& node) {
  const bool eliminates =
      node.primitive == Primitive(Routine::solve) || node.primitive == Primitive(Routine::determinant);
  return eliminates ? node.operands[0].layout.shape.elements() * size_of(node.dtype) : 0;
}

KernelSource routine_kernel(const Graph& graph, NodeId id, Numbers numbers) {
  return RoutineKernel(graph, id, numbers).write();
}

}  // namespace orrery::cuda
