#include "cpu/block.hpp"
#include "cpu/gemm.hpp"
#include "graph/plan.hpp"

namespace orrery::cpu {
namespace {

// An operand [batch, rows, columns].
struct Matrices {
  Place place;
  Layout view;

  template <class T>
  Matrix<T> from(const Block& block, Index item, Index row) const {
    return {block.at<T>(place, view.offset + item * view.strides[0] + row * view.strides[1]), view.strides[1],
            view.strides[2]};
  }
};

struct PlannedOp {
  MapOp op;
  Matrices operand;
};

std::vector<PlannedOp> plan_epilogue(const KernelSpec& spec) {
  const Shape shape{1, spec.layout(0).shape[1], spec.layout(1).shape[2]};
  std::vector<PlannedOp> epilogue;
  for (std::size_t i = 1; i < spec.nodes.size(); ++i) {
    const NodeId before = spec.ids[i - 1];
    if (spec.places[before].slot != Place::nowhere) {
      epilogue.push_back({MapOp::convert, {spec.places[before], Layout::dense(shape)}});
    }
    PlannedOp& step = epilogue.emplace_back(std::get<Map>(spec.nodes[i]->primitive).op);
    for (const Operand& operand : spec.nodes[i]->operands) {
      const auto view = operand.layout.reshaped(shape);
      if (operand.node != before && view) step.operand = {spec.places[operand.node], *view};
    }
  }
  return epilogue;
}

template <class T>
BlockKernel make_product(const KernelSpec& spec) {
  const Node& node = spec.node();
  const Matrices a{spec.place(0), spec.layout(0)};
  const Matrices b{spec.place(1), spec.layout(1)};
  const Place result = spec.result();
  const Index k = b.view.shape[1];
  const Index n = b.view.shape[2];

  if (node.partial) {
    return [=, m = a.view.shape[2], per_row = k / node.rows,
            adds = node.continues_partial()](const Block& block) {
      const Index first = block.first(per_row);
      gemm<T>({.m = m,
               .n = n,
               .k = block.count(per_row),
               .a = a.from<const T>(block, 0, first).transposed(),
               .b = b.from<const T>(block, 0, first),
               .c = block.at<T>(result, block.part * m * n),
               .c_stride = n,
               .accumulate = adds || block.continues_part,
               .backlog = block.backlog});
    };
  }

  const Index m = a.view.shape[1];
  const bool is_shared = a.view.shape[0] == 1 && node.rows > 1;
  return [=, planned = plan_epilogue(spec), per_row = a.view.shape[0] * m / node.rows](const Block& block) {
    std::array<EpilogueOp<T>, 2 * max_epilogue_length> epilogue;
    const Index end = block.first(per_row) + block.count(per_row);
    for (Index at = block.first(per_row); at < end;) {
      const Index item = at / m;
      const Index row = at % m;
      const Index rows = std::min(m - row, end - at);
      for (std::size_t i = 0; i < planned.size(); ++i) {
        epilogue[i].op = planned[i].op;
        if (planned[i].op != MapOp::relu)
          epilogue[i].operand = planned[i].operand.template from<T>(block, 0, row);
      }
      gemm<T>({.m = rows,
               .n = n,
               .k = k,
               .a = a.from<const T>(block, item, row),
               .b = b.from<const T>(block, item, 0),
               .c = block.at<T>(result, at * n),
               .c_stride = n,
               .epilogue = {epilogue.data(), planned.size()},
               .all_rows = m,
               .backlog = block.backlog,
               .packed = is_shared ? block.packed : nullptr});
      at += rows;
    }
  };
}

}  // namespace

BlockKernel matmul_kernel(const KernelSpec& spec) {
  return dispatch_real(spec.node().dtype, [&]<class T>(T) { return make_product<T>(spec); });
}

}  // namespace orrery::cpu
