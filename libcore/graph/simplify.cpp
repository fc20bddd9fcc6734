#include "graph/simplify.hpp"

#include "graph/emit.hpp"
#include "graph/matrix_view.hpp"

namespace orrery {
namespace {

using Pieces = std::vector<Operand>;

// So that a loop which keeps appending to a tensor is traced in linear time.
constexpr std::size_t most_pieces = 64;

Index width_of(const Operand& piece) { return piece.layout.shape[1]; }
Index outer_of(const Node& joined) { return joined.operands[0].layout.shape[0]; }

// The concatenation that the operand shows whole and in order.
const Node* whole_concatenation(const Graph& graph, const Operand& operand) {
  const Node& source = graph.nodes[operand.node];
  return source.is<Concatenate>() && operand.layout.covers(source.size()) ? &source : nullptr;
}

// A view of a concatenation that keeps within one piece is a view of that piece.
Operand through_concatenations(const Graph& graph, const Operand& operand) {
  const Node& source = graph.nodes[operand.node];
  if (!source.is<Concatenate>()) return operand;
  const Index width = source.size() / outer_of(source);
  const std::optional<MatrixView> view = as_matrix_view(operand.layout, width);
  if (!view) return operand;
  Index start = 0;
  for (const Operand& piece : source.operands) {
    if (view->lowest_column >= start && view->highest_column < start + width_of(piece)) {
      const auto& [shape, strides, offset] = piece.layout;
      return through_concatenations(
          graph,
          {piece.node, piece.dtype, view->with_strides(strides[0], strides[1], offset - start * strides[1])});
    }
    start += width_of(piece);
  }
  return operand;
}

void splice_concatenations(const Graph& graph, Node& node) {
  Pieces pieces;
  for (const Operand& piece : node.operands) {
    const Node* const inner = whole_concatenation(graph, piece);
    if (inner != nullptr && outer_of(*inner) == outer_of(node)) {
      std::ranges::copy(inner->operands, std::back_inserter(pieces));
    } else {
      pieces.push_back(piece);
    }
    if (pieces.size() > most_pieces) return;
  }
  node.operands = std::move(pieces);
}

bool is_zero(const Graph& graph, const Operand& operand) {
  const auto* const constant = std::get_if<Constant>(&graph.nodes[operand.node].primitive);
  return constant != nullptr && constant->value.size() == 1 && is_stored_number(constant->value, 0);
}

// The pieces of the sum of two concatenations, if one or the other is zero in every column. The gradients of
// slices that do not overlap are such a sum. Adding the zeros would only turn -0 into 0.
std::optional<Pieces> interleaved(const Graph& graph, Pieces left, Pieces right) {
  Pieces sum;
  for (auto a = left.begin(), b = right.begin(); a != left.end();) {
    if (!is_zero(graph, *a) && !is_zero(graph, *b)) return std::nullopt;
    const Index width = std::min(width_of(*a), width_of(*b));
    Operand& piece = sum.emplace_back(is_zero(graph, *a) ? *b : *a);
    piece.layout = piece.layout.sliced(1, 0, width, 1);
    for (auto* const each : {&a, &b}) {
      Layout& rest = (*each)->layout;
      rest = rest.sliced(1, width, rest.shape[1] - width, 1);
      if (rest.shape[1] == 0) ++*each;
    }
  }
  return sum.size() <= most_pieces ? std::optional(sum) : std::nullopt;
}

}  // namespace

void simplify(const Graph& graph, Node& node) {
  // Only these take any layout.
  if (!node.is<Map>() && !node.is<Concatenate>()) return;
  for (Operand& operand : node.operands) operand = through_concatenations(graph, operand);
  if (node.is<Concatenate>()) return splice_concatenations(graph, node);
  if (node.primitive != Primitive(Map{MapOp::add})) return;
  const Node* const left = whole_concatenation(graph, node.operands[0]);
  const Node* const right = whole_concatenation(graph, node.operands[1]);
  if (left == nullptr || right == nullptr || outer_of(*left) != outer_of(*right)) return;
  if (std::optional<Pieces> pieces = interleaved(graph, left->operands, right->operands))
    node = {Concatenate{}, std::move(*pieces), left->shape, node.dtype};
}

// Higher derivatives negate twice, which would hide work that they share.
std::optional<Operand> repeated_value(const Graph& graph, const Node& node) {
  const Primitive negation = Map{MapOp::negate};
  if (node.primitive != negation) return std::nullopt;
  const Node& source = graph.nodes[node.operands[0].node];
  if (source.primitive == negation && source.shape == node.shape &&
      node.operands[0].layout.covers(source.size()))
    return source.operands[0];
  return std::nullopt;
}

}  // namespace orrery
