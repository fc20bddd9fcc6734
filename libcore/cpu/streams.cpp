#include "cpu/streams.hpp"

#include "graph/rows.hpp"

namespace orrery::cpu {

Streams::Streams(const Graph& graph, const Job& job, std::span<const Place> places) {
  constexpr Index least_bytes = 128 << 10;
  // More would push the block itself out of the second-level cache.
  Index room = 640 << 10;
  bool is_early = true;
  const auto add = [&](NodeId id) {
    const Node& node = graph.nodes[id];
    const Place& place = places[id];
    const Index bytes = node.bytes() / job.rows * job.block_rows;
    if (place.slot < 0 || node.partial || node.bytes() < least_bytes || bytes > room) return;
    if (streams_.size() == Backlog::capacity || std::ranges::count(streams_, place, &Stream::place) > 0)
      return;
    streams_.push_back({place, node.size() / job.rows, is_early});
    room -= bytes;
  };
  for (const Step& step : job.steps) {
    for (const NodeId id : step.nodes) {
      const Node& node = graph.nodes[id];
      for (std::size_t i = 0; i < node.operands.size(); ++i) {
        if (rows_line_up(graph, node, i)) add(node.operands[i].node);
      }
      // A result that takes the place of an input is not known here, but an arena's is.
      if (places[id].slot == 0) add(id);
    }
    if (graph.nodes[step.nodes[0]].is<Matmul>()) is_early = false;
  }
  if (is_early || job.rows == 1) streams_.clear();
  // The next block can wait.
  std::ranges::rotate(streams_, std::ranges::find(streams_, false, &Stream::is_early));
}

Backlog& Streams::for_block(const Block& block, Index end) const {
  thread_local Backlog backlog;
  backlog.clear();
  for (const auto& [place, row_size, is_early] : streams_) {
    const Index first = is_early ? block.end : block.begin;
    const Index rows = std::min(block.end - block.begin, end - first);
    if (rows > 0) backlog.add(block.address(place, first * row_size), rows * row_size * place.element_size);
  }
  return backlog;
}

}  // namespace orrery::cpu
