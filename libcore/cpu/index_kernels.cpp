// Kernels that move elements about: concatenate, gather and scatter-add.

#include <fmt/core.h>
#include <tbb/parallel_for.h>

#include "cpu/copy.hpp"
#include "cpu/functors.hpp"

namespace orrery::cpu {
namespace {

// An operand of two or three axes.
struct Source {
  Place place;
  Layout view;

  template <class T>
  const T* at(const Block& block, Index outer, Index middle) const {
    return block.at<T>(place, view.offset + outer * view.strides[0] + middle * view.strides[1]);
  }
};

[[noreturn]] void throw_out_of_range(Index index, Index length) {
  throw Error(fmt::format("index {} is out of range for an axis of size {}", index, length));
}

Index checked(Index index, Index length) {
  if (index < -length || index >= length) throw_out_of_range(index, length);
  return index < 0 ? index + length : index;
}

// Columns [first, end) of one outer item of a scatter-add.
template <class T>
void scatter_columns(T* to, Index length, const T* from, const Layout& source, const Index* index,
                     const Layout& indices, Index first, Index end) {
  const auto add = [](T& total, T value) {
    if constexpr (!std::same_as<T, bool>) total = functor<MapOp::add>(total, value);
  };
  const Index count = indices.shape[1];
  const Index inner = indices.shape[2];
  const Shape strides = source.strides;
  const Shape index_strides = indices.strides;
  if (inner == 1) {
    std::fill_n(to, length, T{});
    for (Index j = 0; j < count; ++j)
      add(to[checked(index[j * index_strides[1]], length)], from[j * strides[1]]);
    return;
  }
  for (Index row = 0; row < length; ++row) std::fill(to + row * inner + first, to + row * inner + end, T{});
  for (Index j = 0; j < count; ++j) {
    if (index_strides[2] == 0) {
      T* const row = to + checked(index[j * index_strides[1]], length) * inner;
      for (Index i = first; i < end; ++i) add(row[i], from[j * strides[1] + i * strides[2]]);
    } else {
      for (Index i = first; i < end; ++i) {
        const Index picked = checked(index[j * index_strides[1] + i * index_strides[2]], length);
        add(to[picked * inner + i], from[j * strides[1] + i * strides[2]]);
      }
    }
  }
}

// Many narrow pieces are laid side by side as rows, which are then transposed a square at a time.
constexpr Index widest_interleaved = 64;

void interleave(const Block& block, std::span<const Source> pieces, const Place& result, Index width,
                Index outer, Index end) {
  constexpr Index stretch_bytes = 1024 - 64;
  alignas(64) std::array<std::byte, widest_interleaved * stretch_bytes> columns;
  const Index size = result.element_size;
  const Index stretch = stretch_bytes / size;
  for (; outer < end; outer += stretch) {
    const Index rows = std::min(stretch, end - outer);
    for (std::byte* column = columns.data(); const Source& piece : pieces) {
      const auto& [shape, strides, offset] = piece.view;
      copy_matrix(
          {column, stretch, piece.at<std::byte>(block, outer, 0), strides[1], strides[0], shape[1], rows},
          size);
      column += shape[1] * stretch_bytes;
    }
    copy_matrix({block.address(result, outer * width), width, columns.data(), 1, stretch, rows, width}, size);
  }
}

}  // namespace

BlockKernel concatenate_kernel(const KernelSpec& spec) {
  const Node& node = spec.node();
  std::vector<Source> pieces;
  pieces.reserve(node.operands.size());
  for (std::size_t i = 0; i < node.operands.size(); ++i) pieces.push_back({spec.place(i), spec.layout(i)});
  const Index width = node.size() / spec.layout(0).shape[0];
  return [pieces = std::move(pieces), width, result = spec.result(),
          per_row = node.size() / node.rows](const Block& block) {
    // The block is either whole rows of [outer, width] or a part of the only one.
    const Index outer = block.first(per_row) / width;
    const Index rows = std::max<Index>(1, block.count(per_row) / width);
    if (rows >= 16 && width >= 8 && width <= std::min(widest_interleaved, 2 * std::ssize(pieces)))
      return interleave(block, pieces, result, width, outer, outer + rows);
    const Index left = block.first(per_row) % width;
    const Index right = left + std::min(width, block.count(per_row));
    Index start = 0;
    for (const Source& piece : pieces) {
      const Index from = std::max(left, start);
      const Index to = std::min(right, start + piece.view.shape[1]);
      if (from < to) {
        copy_matrix({block.address(result, outer * width + from), width,
                     piece.at<std::byte>(block, outer, from - start), piece.view.strides[0],
                     piece.view.strides[1], rows, to - from},
                    result.element_size);
      }
      start += piece.view.shape[1];
    }
  };
}

BlockKernel gather_kernel(const KernelSpec& spec) {
  const Source source{spec.place(0), spec.layout(0)};
  const Source indices{spec.place(1), spec.layout(1)};
  const Shape& shape = indices.view.shape;
  return dispatch(spec.node().dtype, [&]<class T>(T) -> BlockKernel {
    return [=, result = spec.result(), per_row = shape[0] * shape[1] / spec.node().rows](const Block& block) {
      const Index length = source.view.shape[1];
      const Index inner = shape[2];
      const Shape strides = source.view.strides;
      const Shape index_strides = indices.view.strides;
      const Index end = block.first(per_row) + block.count(per_row);
      Index at = block.first(per_row);
      Index skipped = at % shape[1];
      const T* from = source.at<T>(block, at / shape[1], 0);
      const auto* item_indices = indices.at<Index>(block, at / shape[1], 0);
      T* to = block.at<T>(result, at * inner);
      for (const Index picks = shape[1]; at < end;
           from += strides[0], item_indices += index_strides[0], skipped = 0) {
        const Index count = std::min(end - at, picks - skipped);
        const Index* const index = item_indices + skipped * index_strides[1];
        if (inner == 1) {
          for (Index j = 0; j < count; ++j)
            to[j] = from[checked(index[j * index_strides[1]], length) * strides[1]];
        } else if (index_strides[2] == 0 && strides[2] == 1) {
          for (Index j = 0; j < count; ++j) {
            std::copy_n(from + checked(index[j * index_strides[1]], length) * strides[1], inner,
                        to + j * inner);
          }
        } else {
          for (Index j = 0; j < count; ++j) {
            for (Index i = 0; i < inner; ++i) {
              const Index picked = checked(index[j * index_strides[1] + i * index_strides[2]], length);
              to[j * inner + i] = from[picked * strides[1] + i * strides[2]];
            }
          }
        }
        at += count;
        to += count * inner;
      }
    };
  });
}

BlockKernel scatter_add_kernel(const KernelSpec& spec) {
  const Source source{spec.place(0), spec.layout(0)};
  const Source indices{spec.place(1), spec.layout(1)};
  const Index length = std::get<ScatterAdd>(spec.node().primitive).length;
  return dispatch(spec.node().dtype, [&]<class T>(T) -> BlockKernel {
    return [=, result = spec.result(),
            per_row = indices.view.shape[0] / spec.node().rows](const Block& block) {
      // Columns are independent, and a strip of them keeps the scattered writes within the cache.
      constexpr Index strip = 128;
      const Index inner = indices.view.shape[2];
      for (Index outer = block.first(per_row); outer < block.end * per_row; ++outer) {
        const auto add_columns = [&](Index first, Index end) {
          scatter_columns(block.at<T>(result, outer * length * inner), length, source.at<T>(block, outer, 0),
                          source.view, indices.at<Index>(block, outer, 0), indices.view, first, end);
        };
        if (inner <= strip || indices.view.shape.elements(1) < least_threaded_scatter) {
          add_columns(0, inner);
        } else {
          tbb::parallel_for(Index{0}, inner, strip,
                            [&](Index first) { add_columns(first, std::min(inner, first + strip)); });
        }
      }
    };
  });
}

}  // namespace orrery::cpu
