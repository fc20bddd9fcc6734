#pragma once

#include <functional>
#include <span>

#include "graph/graph.hpp"

namespace orrery::cpu {

class Backlog;
class PackedPanels;

// How a kernel finds a buffer, fixed when the kernel is built.
struct Place {
  static constexpr int scratch = -1;
  static constexpr int nowhere = -2;

  int slot = nowhere;
  Index offset = 0;        // in bytes
  Index element_size = 0;  // in bytes
  // Scratch holds only the current block, so it starts this many elements later for each row before the
  // block.
  Index row_size = 0;

  bool operator==(const Place&) const = default;
};

// One call of a kernel: rows [begin, end) of its node.
struct Block {
  std::byte* const* slots;
  std::byte* scratch = nullptr;
  Index begin = 0;
  Index end = 1;
  // For partial reductions: which slice to write, and whether an earlier block has written it already.
  Index part = 0;
  bool continues_part = false;
  // What a product may fetch meanwhile.
  Backlog* backlog = nullptr;
  // Null unless other blocks of the job will run on this thread.
  PackedPanels* packed = nullptr;

  std::byte* address(const Place& place, Index element) const {
    std::byte* const base = place.slot == Place::scratch ? scratch : slots[place.slot];
    return base + (place.offset + (element - begin * place.row_size) * place.element_size);
  }

  template <class T>
  T* at(const Place& place, Index element) const {
    return reinterpret_cast<T*>(address(place, element));
  }

  // This block's share of something that has `per_row` items in each row.
  Index first(Index per_row) const { return begin * per_row; }
  Index count(Index per_row) const { return (end - begin) * per_row; }
};

using BlockKernel = std::function<void(const Block&)>;

// What a kernel is built from: its nodes and their ids, and the place of every node by id.
struct KernelSpec {
  std::span<const Node* const> nodes;
  std::span<const NodeId> ids;
  std::span<const Place> places;

  const Node& node() const { return *nodes[0]; }
  const Place& result() const { return places[ids.back()]; }
  const Layout& layout(std::size_t operand) const { return node().operands[operand].layout; }
  const Place& place(std::size_t operand) const { return places[node().operands[operand].node]; }
};

// In elements of one outer item.
inline constexpr Index least_threaded_scatter = 1 << 16;

BlockKernel make_kernel(const KernelSpec& spec);

BlockKernel map_kernel(const KernelSpec& spec);
BlockKernel reduce_kernel(const KernelSpec& spec);
BlockKernel matmul_kernel(const KernelSpec& spec);
BlockKernel uniform_kernel(const KernelSpec& spec);
BlockKernel concatenate_kernel(const KernelSpec& spec);
BlockKernel gather_kernel(const KernelSpec& spec);
BlockKernel scatter_add_kernel(const KernelSpec& spec);
BlockKernel routine_kernel(const KernelSpec& spec);
BlockKernel require_kernel(const KernelSpec& spec);
BlockKernel opaque_kernel(const KernelSpec& spec);

// As `dispatch`, for a dtype that is known to be float32 or float64.
template <class Function>
decltype(auto) dispatch_real(Dtype dtype, Function&& function) {
  return dtype == float32 ? function(float{}) : function(double{});
}

}  // namespace orrery::cpu
