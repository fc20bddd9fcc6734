#include <orrery/core/rows.hpp>

#include "cpu/copy.hpp"
#include "graph/overloaded.hpp"

namespace orrery::cpu {

BlockKernel require_kernel(const KernelSpec& spec) {
  const Shape& shape = spec.layout(0).shape;
  return
      [cause = std::get<Require>(spec.node().primitive).cause, source = spec.place(0),
       view = spec.layout(0).collapsed(), flags = spec.place(1), flag_view = spec.layout(1),
       result = spec.result(), width = shape[1], per_row = shape[0] / spec.node().rows](const Block& block) {
        for (Index row = block.first(per_row); row < block.end * per_row; ++row) {
          if (!*block.at<bool>(flags, flag_view.position(row))) throw RowError(row, cause);
        }
        const Index first = block.first(per_row * width);
        copy_range(block.address(result, first), block, source, view, first, block.count(per_row * width));
      };
}

BlockKernel opaque_kernel(const KernelSpec& spec) {
  const Node& node = spec.node();
  std::vector<Place> places;
  places.reserve(node.operands.size());
  for (std::size_t i = 0; i < node.operands.size(); ++i) places.push_back(spec.place(i));
  return [node, places = std::move(places), result = spec.result()](const Block& block) {
    const auto share = [&](const Place& place, const Layout& view, Dtype dtype) -> HostArray {
      const Index first = block.first(view.shape.elements() / node.rows);
      const Shape shape = node.rows > 1 ? view.shape.with(0, block.count(1)) : view.shape;
      return {block.address(place, view.offset + first), shape, dtype};
    };
    std::vector<HostArray> inputs;
    inputs.reserve(places.size());
    for (std::size_t i = 0; i < places.size(); ++i) {
      inputs.push_back(share(places[i], node.operands[i].layout, node.operands[i].dtype));
    }
    std::get<Opaque>(node.primitive)
        .kernel->run(inputs, share(result, Layout::dense(node.shape), node.dtype));
  };
}

BlockKernel make_kernel(const KernelSpec& spec) {
  const auto builder = std::visit(Overloaded{
                                      [](const Map&) { return map_kernel; },
                                      [](const Reduce&) { return reduce_kernel; },
                                      [](const Matmul&) { return matmul_kernel; },
                                      [](const Uniform&) { return uniform_kernel; },
                                      [](const Concatenate&) { return concatenate_kernel; },
                                      [](const Gather&) { return gather_kernel; },
                                      [](const ScatterAdd&) { return scatter_add_kernel; },
                                      [](const Routine&) { return routine_kernel; },
                                      [](const Require&) { return require_kernel; },
                                      [](const auto&) { return opaque_kernel; },
                                  },
                                  spec.node().primitive);
  return builder(spec);
}

}  // namespace orrery::cpu
