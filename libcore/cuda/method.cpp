#include "cuda/method.hpp"

#include <bit>
#include <limits>

#include "graph/passes.hpp"

namespace orrery::cuda {
namespace {

constexpr Index largest_int = std::numeric_limits<int>::max();

// One thread takes a fold this short.
constexpr Index longest_lone_fold = 16;
// No thread takes more terms than this, which bounds both its time and its rounding error.
constexpr Index most_terms = 64;
// About half of what an H100 holds at once.
constexpr Index enough_threads = Index{1} << 17;
constexpr std::size_t most_pieces = 16;

Index divide_up(Index a, Index b) { return (a + b - 1) / b; }

bool is_routine(const Node& node, Routine one, Routine other) {
  return node.primitive == Primitive(one) || node.primitive == Primitive(other);
}

// A product with a short inner axis is bound by memory, so it gains from fusion at any size.
bool suits_cublas(const Node& node, const Settings& settings) {
  const Shape& left = node.operands[0].layout.shape;
  const Index k = left[2];
  if (std::max({left[0], left[1], k, node.operands[1].layout.shape[2]}) > largest_int) return false;
  return settings.largest_fused_product == 0 || (k > 8 && node.size() > settings.largest_fused_product / k);
}

// Whether a fold's terms follow each other in memory more closely than its elements do.
bool has_adjacent_terms(const Node& node) {
  const auto runs_along = [](const Layout& view, int axis) { return std::abs(view.strides[axis]) == 1; };
  if (!node.is<Matmul>()) return runs_along(node.operands[0].layout, 1);
  const Layout& right = node.operands[1].layout;
  return right.shape[2] > 1 ? runs_along(right, 1) : runs_along(node.operands[0].layout, 2);
}

Team team_for(Index elements, Index terms, bool adjacent_terms) {
  if (terms <= longest_lone_fold) return {};
  // Eight floats fill a sector of memory, so a block keeps at least that many neighbours, of either kind.
  const bool adjacent = adjacent_terms || elements < 8;
  const Index largest = std::min<Index>(static_cast<Index>(std::bit_floor<Word>(terms / 2)),
                                        adjacent ? block_threads : block_threads / 8);
  Index size = adjacent ? 8 : 1;
  while (size < largest &&
         (terms > size * most_terms || (elements * size < enough_threads && terms > 8 * size)))
    size *= 2;
  return {static_cast<int>(size), adjacent && size > 1};
}

// The column-major form of the transposes of row-major matrices [batch, rows, columns].
std::optional<Product::Factor> factor_of(const Layout& view) {
  if (view.shape[0] > 1 && view.strides[0] < 0) return std::nullopt;
  for (const bool transposed : {false, true}) {
    const int inner = transposed ? 1 : 2;
    const int outer = 3 - inner;
    const Index leading = view.shape[outer] > 1 ? view.strides[outer] : view.shape[inner];
    if ((view.shape[inner] == 1 || view.strides[inner] == 1) && leading >= view.shape[inner] &&
        leading <= largest_int) {
      return Product::Factor{transposed, static_cast<int>(leading), view.shape[0] > 1 ? view.strides[0] : 0};
    }
  }
  return std::nullopt;
}

class Lowering {
 public:
  Lowering(Graph& graph, const Settings& settings) : graph_(graph), settings_(settings) {}

  // The whole result of the last node that is added.
  Operand add(Node node) {
    if (node.is<Concatenate>()) shorten_join(node);
    if (is_routine(node, Routine::argmax, Routine::argmin)) add_extreme(node);
    const Method method = method_of(node, settings_);
    if (method == Method::product) {
      for (Operand& operand : node.operands) {
        if (!factor_of(operand.layout)) operand = copy_of(operand);
      }
    }
    if (method == Method::fold) {
      const Fold fold = fold_of(node);
      if (fold.span > fold.team.size * most_terms) return add_in_parts(std::move(node), fold);
    }
    return append(std::move(node));
  }

 private:
  Operand append(Node node) {
    const Operand whole{graph_.size(), node.dtype, Layout::dense(node.shape)};
    graph_.nodes.push_back(std::move(node));
    return whole;
  }

  // A matrix that the whole batch shares is copied once.
  Operand copy_of(Operand operand) {
    const Shape shape = operand.layout.shape;
    if (operand.layout.strides[0] == 0) operand.layout.shape[0] = 1;
    Operand copy = append({Map{MapOp::convert}, {operand}, operand.layout.shape, operand.dtype});
    copy.layout = copy.layout.broadcast(shape);
    return copy;
  }

  void shorten_join(Node& node) {
    while (node.operands.size() > most_pieces) {
      std::vector<Operand> joined;
      for (std::size_t first = 0; first < node.operands.size(); first += most_pieces) {
        const auto pieces =
            std::span(node.operands).subspan(first, std::min(most_pieces, node.operands.size() - first));
        Shape shape{pieces[0].layout.shape[0], 0};
        for (const Operand& piece : pieces) shape[1] += piece.layout.shape[1];
        joined.push_back(append({Concatenate{}, {pieces.begin(), pieces.end()}, shape, node.dtype}));
      }
      node.operands = std::move(joined);
    }
  }

  void add_extreme(Node& node) {
    const Operand values = node.operands[0];
    const MapOp op = node.primitive == Primitive(Routine::argmax) ? MapOp::maximum : MapOp::minimum;
    Operand extreme = add({Reduce{op}, {values}, values.layout.shape.with(1, 1), values.dtype});
    extreme.layout = extreme.layout.broadcast(values.layout.shape);
    node.operands.push_back(extreme);
  }

  Operand add_in_parts(Node node, const Fold& fold) {
    const Shape shape = node.shape;
    const Dtype dtype = node.dtype;
    node.shape = {divide_up(fold.length, fold.team.size * most_terms / 2), node.size()};
    node.partial = true;
    Operand parts = append(std::move(node));
    parts.layout = Layout::dense(parts.layout.shape.inserted(0, 1));
    return add({Reduce{fold.op}, {parts}, shape, dtype});
  }

  Graph& graph_;
  const Settings& settings_;
};

}  // namespace

Method method_of(const Node& node, const Settings& settings) {
  if (node.is_given()) return Method::given;
  if (node.is<Opaque>()) return Method::host;
  if (node.is<Matmul>())
    return !node.partial && suits_cublas(node, settings) ? Method::product : Method::fold;
  if (node.is<ScatterAdd>())
    return node.operands[1].layout.shape[1] <= longest_lone_fold ? Method::fold : Method::routine;
  if (node.is<Reduce>() || is_routine(node, Routine::argmax, Routine::argmin)) return Method::fold;
  if (node.is<Routine>() && !is_routine(node, Routine::search_left, Routine::search_right))
    return Method::routine;
  return Method::element;
}

Fold fold_of(const Node& node) {
  // Argmax is the least position that holds the maximum.
  const MapOp op = node.is<Reduce>()    ? std::get<Reduce>(node.primitive).op
                   : node.is<Routine>() ? MapOp::minimum
                                        : MapOp::add;
  const Index length = node.operands[0].layout.shape[node.is<Matmul>() ? 2 : 1];
  const Index parts = node.partial ? node.shape[0] : 1;
  const Index span = divide_up(length, parts);
  return {op, length, parts, span,
          team_for(node.size(), span, has_adjacent_terms(node) || node.size() < 8 * parts)};
}

// A row-major C = A B is the column-major C' = B' A'.
std::optional<Product> product_of(const Node& node, const Settings& settings) {
  const Layout& left = node.operands[0].layout;
  const Layout& right = node.operands[1].layout;
  const auto a = factor_of(right);
  const auto b = factor_of(left);
  if (!a || !b) return std::nullopt;
  return Product{.m = static_cast<int>(right.shape[2]),
                 .n = static_cast<int>(left.shape[1]),
                 .k = static_cast<int>(left.shape[2]),
                 .batch = static_cast<int>(left.shape[0]),
                 .a = *a,
                 .b = *b,
                 .arithmetic = node.dtype == float64 ? Product::Arithmetic::float64
                               : settings.tf32       ? Product::Arithmetic::tf32
                                                     : Product::Arithmetic::float32};
}

Graph lower(Graph graph, const Settings& settings) {
  const std::vector<NodeId> order = in_order(graph);
  return rebuild(std::move(graph), order, [&](Graph& result, NodeId, Node&& node) {
    Lowering(result, settings).add(std::move(node));
  });
}

}  // namespace orrery::cuda
