#pragma once

#include "cpu/block.hpp"
#include "cpu/prefetch.hpp"
#include "graph/plan.hpp"

namespace orrery::cpu {

// The large buffers that a job passes through row by row, which its products can fetch for the other kernels.
class Streams {
 public:
  Streams(const Graph& graph, const Job& job, std::span<const Place> places);

  bool empty() const { return streams_.empty(); }
  // The calling thread's backlog, filled for this block of a task whose rows stop at `end`.
  Backlog& for_block(const Block& block, Index end) const;

 private:
  struct Stream {
    Place place;
    Index row_size;
    // It is needed before the first product is done, so only its next block can be fetched in time.
    bool is_early;
  };

  std::vector<Stream> streams_;
};

}  // namespace orrery::cpu
