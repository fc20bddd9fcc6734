// Writes a kernel by asking for one element of each of its nodes. An element is an expression in elements of
// the operands, and so on back to what is in memory.

#include <limits>

#include <fmt/format.h>

#include "cuda/compiler.hpp"
#include "cuda/device.hpp"
#include "cuda/kernel_source.hpp"

namespace orrery::cuda {
namespace {

// The value that changes nothing when it is folded in.
Tensor neutral_for(MapOp op, Dtype dtype) {
  return dispatch(dtype, [op]<class T>(T) {
    using Limits = std::numeric_limits<T>;
    if (op == MapOp::add || op == MapOp::multiply) return scalar(static_cast<T>(op == MapOp::multiply));
    if constexpr (Limits::has_infinity)
      return scalar(op == MapOp::minimum ? Limits::infinity() : -Limits::infinity());
    return scalar(op == MapOp::minimum ? Limits::max() : Limits::lowest());
  });
}

class FusedKernel {
 public:
  FusedKernel(const Graph& graph, const Fusion& fusion, int group, Numbers numbers)
      : graph_(graph), fusion_(fusion), group_(group), code_(numbers) {}

  // A block has `width` elements. Its teams first find their shares of the long folds, and then one thread
  // finishes each element.
  KernelSource write() {
    const Group& group = fusion_.groups[group_];
    const Index size = graph_.nodes[group.nodes[0]].size();
    const int width = block_threads / group.team.size;
    for (const NodeId id : group.nodes) {
      if (is_fold(graph_.nodes[id]) && fold_of(graph_.nodes[id]).team.size > 1) write_shares(id, width);
    }
    if (!shares_.empty()) code_.line("__syncthreads();");
    code_.line(fmt::format("const I i = I(blockIdx.x) * {} + threadIdx.x;", width));
    code_.line(fmt::format("if (threadIdx.x >= {} || i >= {}) return;", width, code_.index(size)));
    for (const NodeId id : group.nodes) {
      const Name result = value(id, "i");
      if (fusion_.is_stored[id])
        code_.line(fmt::format("{}[i] = {};", code_.buffer(id, graph_.nodes[id].dtype, true), result));
    }
    return code_.finish(count_blocks(size, width));
  }

 private:
  // Of the nodes that a fused kernel holds.
  static bool is_fold(const Node& node) { return node.is<Matmul>() || method_of(node, {}) == Method::fold; }

  Name value(NodeId id, const Name& wanted) {
    const Node& node = graph_.nodes[id];
    const Name index = node.size() == 1 ? "0" : wanted;
    const std::string key = fmt::format("%{}[{}]", id, index);
    if (const Name* known = code_.recall(key)) return *known;
    code_.allow_indices_to(node.size());
    Name name;
    if (is_plain_number(node)) {
      name = code_.literal(std::get<Constant>(node.primitive).value);
    } else if (node.is_given() || fusion_.is_loaded_by(group_, id)) {
      name =
          code_.let(type_name(node.dtype), fmt::format("{}[{}]", code_.buffer(id, node.dtype, false), index));
    } else {
      name = shares_.contains(id) ? join_shares(id) : compute(node, index);
    }
    code_.remember(key, name);
    return name;
  }

  Name read(const Operand& operand, const std::vector<Name>& at) {
    return value(operand.node, code_.position(operand.layout, at));
  }

  Name read_flat(Operand operand, const Name& index) {
    operand.layout = operand.layout.collapsed();
    return read(operand, operand.layout.is_uniform() ? std::vector<Name>{"0"}
                                                     : code_.coordinates(index, operand.layout.shape));
  }

  Name compute(const Node& node, const Name& index) {
    if (is_fold(node)) return fold_terms(node, index, "0");
    if (const auto* map = std::get_if<Map>(&node.primitive)) return apply(map->op, node, index);
    if (const auto* uniform = std::get_if<Uniform>(&node.primitive)) {
      const std::string_view type = type_name(node.dtype);
      return code_.let(type, fmt::format("uniform<{}, {}>({}, Word({}) + {})", type, uniform->bits,
                                         read_flat(node.operands[0], "0"), index, uniform->skipped));
    }
    if (node.is<Concatenate>()) return concatenate(node, index);
    if (node.is<Gather>()) return gather(node, index);
    return node.is<Require>() ? require(node, index) : search(node, index);
  }

  Name apply(MapOp op, const Node& node, const Name& index) {
    std::vector<Name> operands;
    operands.reserve(node.operands.size());
    for (const Operand& operand : node.operands) operands.push_back(read_flat(operand, index));
    const std::string_view type = type_name(node.dtype);
    return code_.let(type, op == MapOp::convert ? fmt::format("convert<{}>({})", type, operands[0])
                                                : fmt::format("functor<MapOp::{}>({})", name_of(op),
                                                              fmt::join(operands, ", ")));
  }

  Name concatenate(const Node& node, const Name& index) {
    const Index rows = node.operands[0].layout.shape[0];
    const std::vector<Name> at = code_.coordinates(index, {rows, node.size() / rows});
    Name result = code_.new_name();
    code_.line(fmt::format("{} {};", type_name(node.dtype), result));
    Index start = 0;
    for (const Operand& piece : node.operands) {
      const Index end = start + piece.layout.shape[1];
      const bool is_last = &piece == &node.operands.back();
      code_.open(is_last ? "" : fmt::format("if ({} < {})", at[1], code_.index(end)));
      const Name column =
          start == 0 ? at[1] : code_.let("I", fmt::format("{} - {}", at[1], code_.index(start)));
      code_.line(fmt::format("{} = {};", result, read(piece, {at[0], column})));
      code_.close(is_last ? "" : " else");
      start = end;
    }
    return result;
  }

  Name checked(const Operand& indices, const std::vector<Name>& at, Index length) {
    const Name index = read(indices, at);
    const Name limit = code_.index(length);
    return code_.let("I", fmt::format("I(checked_index({}, {}, {}))", index, limit, code_.fault()));
  }

  Name gather(const Node& node, const Name& index) {
    std::vector<Name> at = code_.coordinates(index, node.operands[1].layout.shape);
    at[1] = checked(node.operands[1], at, node.operands[0].layout.shape[1]);
    return read(node.operands[0], at);
  }

  Name require(const Node& node, const Name& index) {
    const Name row = code_.coordinates(index, node.operands[0].layout.shape)[0];
    const Name holds = read_flat(node.operands[1], row);
    code_.line(fmt::format("if (!{}) record_fault({}, {}ULL, {}, 0);", holds, code_.fault(),
                           fault_code(std::get<Require>(node.primitive).cause), row));
    return read_flat(node.operands[0], index);
  }

  Name search(const Node& node, const Name& index) {
    const std::vector<Name> at = code_.coordinates(index, node.operands[1].layout.shape);
    const Name sought = read(node.operands[1], at);
    Name result = code_.new_name();
    const Name probe = code_.new_name();
    code_.open(fmt::format("const Index {} = search<{}>({}, {}, [&](I {})", result,
                           node.primitive == Primitive(Routine::search_right),
                           code_.index(node.operands[0].layout.shape[2]), sought, probe));
    code_.line(fmt::format("return {};", read(node.operands[0], {at[0], "0", probe})));
    code_.close(");");
    return result;
  }

  // The terms of an element that fall to one member of its team, combined.
  Name fold_terms(const Node& node, const Name& index, const Name& member) {
    const Fold fold = fold_of(node);
    const std::vector<Name> part = code_.coordinates(index, {fold.parts, node.size() / fold.parts});
    const std::vector<Name> at = code_.coordinates(part[1], folded_shape(node));
    Name first = member;
    Name end = code_.index(fold.length);
    if (fold.parts > 1) {
      const Name span = code_.index(fold.span);
      const Name start = code_.let("I", fmt::format("{} * {}", part[0], span));
      first = fmt::format("{} + {}", start, member);
      end = code_.let("I", fmt::format("{0} + {1} < {2} ? {0} + {1} : {2}", start, span, end));
    }
    const Name neutral = code_.literal(neutral_for(fold.op, node.dtype));
    Name total = code_.new_name();
    const Name term = code_.new_name();
    code_.line(fmt::format("{} {} = {};", type_name(node.dtype), total, neutral));
    code_.line("#pragma unroll 8");
    code_.open(fmt::format("for (I {0} = {1}; {0} < {2}; {0} += {3})", term, first, end, fold.team.size));
    if (node.is<Matmul>()) {
      const Name left = read(node.operands[0], {at[0], at[1], term});
      const Name right = read(node.operands[1], {at[0], term, at[2]});
      code_.line(fmt::format("{0} = math::fma({1}, {2}, {0});", total, left, right));
    } else {
      code_.line(fmt::format("{0} = functor<MapOp::{1}>({0}, {2});", total, name_of(fold.op),
                             term_of(node, at, term, neutral)));
    }
    code_.close();
    return total;
  }

  // A fold's result, on three axes.
  static Shape folded_shape(const Node& node) {
    const Shape& first = node.operands[0].layout.shape;
    if (node.is<Matmul>()) return first.with(2, node.operands[1].layout.shape[2]);
    return first.with(1, node.is<ScatterAdd>() ? std::get<ScatterAdd>(node.primitive).length : 1);
  }

  std::string term_of(const Node& node, const std::vector<Name>& at, const Name& term, const Name& neutral) {
    const std::vector<Name> place{at[0], term, at[2]};
    Name x = read(node.operands[0], place);
    if (node.is<Reduce>()) return x;
    if (const auto* scatter = std::get_if<ScatterAdd>(&node.primitive))
      return fmt::format("{} == {} ? {} : {}", checked(node.operands[1], place, scatter->length), at[1], x,
                         neutral);
    // If there is a NaN, so is the extreme, and only a NaN matches it.
    return fmt::format("{0} == {1} || {0} != {0} ? Index({2}) : {3}", x, read(node.operands[1], place), term,
                       neutral);
  }

  // Rows of shares are one longer than `width`, so that a team's members write to different banks.
  void write_shares(NodeId id, int width) {
    const Node& node = graph_.nodes[id];
    const Team team = fold_of(node).team;
    const Name shares = shares_[id] = code_.new_name();
    code_.line(fmt::format("__shared__ {} {}[{}];", type_name(node.dtype), shares, team.size * (width + 1)));
    const int run = team.adjacent ? team.size : width;
    const Name member = code_.let("I", fmt::format("threadIdx.x {} {}", team.adjacent ? '%' : '/', run));
    const Name slot = code_.let("I", fmt::format("threadIdx.x {} {}", team.adjacent ? '/' : '%', run));
    const Name index = code_.let("I", fmt::format("I(blockIdx.x) * {} + {}", width, slot));
    code_.open(fmt::format("if ({} < {})", index, code_.index(node.size())));
    code_.line(fmt::format("{}[{} * {} + {}] = {};", shares, member, width + 1, slot,
                           fold_terms(node, index, member)));
    code_.close();
  }

  Name join_shares(NodeId id) {
    const Fold fold = fold_of(graph_.nodes[id]);
    Name total = code_.new_name();
    code_.line(
        fmt::format("{} {} = {}[threadIdx.x];", type_name(graph_.nodes[id].dtype), total, shares_[id]));
    code_.line("#pragma unroll 8");
    code_.line(fmt::format(
        "for (int m = 1; m < {0}; ++m) {1} = functor<MapOp::{2}>({1}, {3}[m * {4} + threadIdx.x]);",
        fold.team.size, total, name_of(fold.op), shares_[id], block_threads / fold.team.size + 1));
    return total;
  }

  const Graph& graph_;
  const Fusion& fusion_;
  int group_;
  Code code_;
  // For each fold that a team takes, the array in shared memory.
  std::map<NodeId, Name> shares_;
};

}  // namespace

bool is_plain_number(const Node& node) {
  const auto* constant = std::get_if<Constant>(&node.primitive);
  return constant != nullptr && node.size() == 1 && !constant->value.body().is_on_gpu();
}

KernelSource fused_kernel(const Graph& graph, const Fusion& fusion, int group, Numbers numbers) {
  return FusedKernel(graph, fusion, group, numbers).write();
}

}  // namespace orrery::cuda
