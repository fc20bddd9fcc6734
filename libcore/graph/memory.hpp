#pragma once

#include "graph/plan.hpp"

namespace orrery {

// A buffer that is needed from time `first` to time `last`, both included.
struct MemoryRequest {
  NodeId node;
  Index bytes;
  int first;
  int last;
};

// Gives each request an offset, with room for `rows` times its bytes, and returns the total size. Requests
// come in order of `first`. A block is reused whole by the next request that fills at least half of it, most
// recently freed first, since that one is still in the cache.
Index pack(const std::vector<MemoryRequest>& requests, Index rows, Space space, std::vector<Home>& homes);

}  // namespace orrery
