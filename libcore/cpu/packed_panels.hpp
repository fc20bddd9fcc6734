#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "tensor/body.hpp"

namespace orrery::cpu {

// Right operands of products, kept in the order in which the microkernel reads them, so that a thread packs
// each once for all its blocks of rows. They must not change until `clear`.
class PackedPanels {
 public:
  struct Source {
    const void* first;
    Index row_stride;
    Index column_stride;
    Index rows;
    Index columns;

    bool operator==(const Source&) const = default;
  };
  struct Room {
    // Null if there is none left.
    std::byte* data = nullptr;
    bool is_filled = false;
  };

  void clear() {
    kept_.clear();
    used_ = 0;
  }

  Room find(const Source& source, Index bytes) {
    const auto found = std::ranges::find(kept_, source, &std::pair<Source, std::byte*>::first);
    if (found != kept_.end()) return {found->second, true};
    if (used_ + bytes > storage_.bytes() || kept_.size() == most_kept) return {};
    return {kept_.emplace_back(source, storage_.data() + std::exchange(used_, used_ + bytes)).second, false};
  }

 private:
  static constexpr std::size_t most_kept = 128;

  // Beyond a core's share of the last-level cache, a copy saves nothing.
  Storage storage_{6 << 20};
  Index used_ = 0;
  std::vector<std::pair<Source, std::byte*>> kept_;
};

}  // namespace orrery::cpu
