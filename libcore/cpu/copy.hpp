#pragma once

#include "cpu/block.hpp"

namespace orrery::cpu {

// Strides are in elements. The destination's rows are dense.
struct MatrixCopy {
  std::byte* destination;
  Index destination_stride;
  const std::byte* source;
  Index row_stride;
  Index column_stride;
  Index rows;
  Index columns;
};
void copy_matrix(const MatrixCopy& copy, Index element_size);

// Copies elements [first, first + count), in row-major order, of a collapsed view of `source`.
void copy_range(std::byte* destination, const Block& block, const Place& source, const Layout& view,
                Index first, Index count);

}  // namespace orrery::cpu
