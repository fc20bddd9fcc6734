#include <limits>
#include <numeric>

#include "cpu/block.hpp"
#include "cpu/functors.hpp"

namespace orrery::cpu {
namespace {

// Combines `item(i)` over [first, first + count) as a tree, so that rounding error grows with log(count).
template <class Combine, class Item>
auto pairwise(Combine combine, const Item& item, Index first, Index count) -> decltype(item(first)) {
  if (count > 64) {
    const Index half = count / 8 * 4;
    return combine(pairwise(combine, item, first, half), pairwise(combine, item, first + half, count - half));
  }
  const Index end = first + count;
  Index i = first + 1;
  auto total = item(first);
  if (count >= 8) {
    // Four independent chains hide the latency of each.
    std::array chains{total, item(first + 1), item(first + 2), item(first + 3)};
    for (i = first + 4; i + 4 <= end; i += 4) {
      unrolled<4>([&](auto j) { chains[j] = combine(chains[j], item(i + j)); });
    }
    total = combine(combine(chains[0], chains[1]), combine(chains[2], chains[3]));
  }
  for (; i < end; ++i) total = combine(total, item(i));
  return total;
}

template <MapOp op, class T>
struct Reduction {
  // Lambdas, rather than functions, so that `pairwise` inlines them.
  static constexpr auto vectors = functor<op>;
  static constexpr auto numbers = [](T a, T b) -> T {
    if constexpr (std::integral<T>) {
      return functor<op>(a, b);
    } else if constexpr (op == MapOp::add || op == MapOp::multiply) {
      return op == MapOp::add ? a + b : a * b;
    } else {
      return std::isnan(a) || (op == MapOp::maximum ? a > b : a < b) ? a : b;
    }
  };

  static constexpr Index least_for_vectors = 8;

  [[gnu::always_inline]] static auto into_lanes(const T* x, Index length) {
    constexpr T infinity = std::numeric_limits<T>::infinity();
    constexpr T neutral = op == MapOp::add        ? 0
                          : op == MapOp::multiply ? 1
                          : op == MapOp::maximum  ? -infinity
                                                  : infinity;
    const Index whole = length / lanes<T>;
    const Vector<T> rest = load_first(x + whole * lanes<T>, length % lanes<T>, neutral);
    const auto item = [x](Index i) { return load(x + i * lanes<T>); };
    return whole > 0 ? vectors(pairwise(vectors, item, 0, whole), rest) : rest;
  }

  static T along(const T* x, Index length, Index stride) {
    if constexpr (std::integral<T>) {
      // Exact in any order, so the compiler may vectorise it.
      if (stride == 1) return std::accumulate(x + 1, x + length, x[0], numbers);
    } else {
      if (stride == 1 && length >= least_for_vectors)
        return combine_lanes<1, T>(into_lanes(x, length), vectors);
    }
    return pairwise(numbers, [=](Index i) { return x[i * stride]; }, 0, length);
  }

  // Reduces each of `columns` columns of a matrix, into `result` or on top of it.
  static void down_columns(T* result, bool on_top, const T* x, Index length, Index stride, Index columns,
                           Index column_stride, bool by_vectors) {
    if constexpr (std::integral<T>) {
      if (by_vectors) {
        if (!on_top) std::copy_n(x, columns, result);
        for (Index i = on_top ? 0 : 1; i < length; ++i)
          std::transform(result, result + columns, x + i * stride, result, numbers);
        return;
      }
    } else {
      if (by_vectors) {
        for (Index j = 0; j < columns; j += lanes<T>) {
          const Index width = std::min(lanes<T>, columns - j);
          const auto item = [=](Index i) { return load_first(x + i * stride + j, width); };
          const Vector<T> total =
              length == 2 ? vectors(item(0), item(1)) : pairwise(vectors, item, 0, length);
          store_first(result + j, width, on_top ? vectors(load_first(result + j, width), total) : total);
        }
        return;
      }
    }
    Index j = 0;
    if constexpr (std::floating_point<T>) {
      for (; stride == 1 && length >= least_for_vectors && j + lanes<T> <= columns; j += lanes<T>) {
        const Vector<T> totals = combine_lanes_of_each<T>(
            [&](int i) { return into_lanes(x + (j + i) * column_stride, length); }, vectors);
        (on_top ? vectors(load(result + j), totals) : totals).store_unaligned(result + j);
      }
    }
    for (; j < columns; ++j) {
      const T total = along(x + j * column_stride, length, stride);
      result[j] = on_top ? numbers(result[j], total) : total;
    }
  }

  static BlockKernel kernel(const KernelSpec& spec) {
    const Node& node = spec.node();
    Layout view = spec.layout(0);
    // With no inner axis, the outer one takes its place.
    if (view.shape[2] == 1) view = view.permuted({2, 1, 0});
    const bool by_vectors = view.shape[2] > 1 && view.strides[2] == 1;
    if (node.partial) {
      return [=, source = spec.place(0), result = spec.result(),
              per_row = view.shape[1] / node.rows](const Block& block) {
        const T* x = block.at<T>(source, view.offset + block.first(per_row) * view.strides[1]);
        down_columns(block.at<T>(result, block.part * view.shape[2]), block.continues_part, x,
                     block.count(per_row), view.strides[1], view.shape[2], view.strides[2], by_vectors);
      };
    }
    return [=, source = spec.place(0), result = spec.result(),
            per_row = node.size() / node.rows](const Block& block) {
      const Index inner = view.shape[2];
      const Index end = block.first(per_row) + block.count(per_row);
      for (Index at = block.first(per_row); at < end;) {
        const Index columns = std::min(end - at, inner - at % inner);
        const T* x =
            block.at<T>(source, view.offset + at / inner * view.strides[0] + at % inner * view.strides[2]);
        down_columns(block.at<T>(result, at), false, x, view.shape[1], view.strides[1], columns,
                     view.strides[2], by_vectors);
        at += columns;
      }
    };
  }
};

}  // namespace

BlockKernel reduce_kernel(const KernelSpec& spec) {
  const MapOp op = std::get<Reduce>(spec.node().primitive).op;
  return dispatch(spec.node().dtype, [&]<class Element>(Element) {
    using T = Stored<Element>;
    if constexpr (!std::same_as<Element, bool>) {
      if (op == MapOp::add) return Reduction<MapOp::add, T>::kernel(spec);
      if (op == MapOp::multiply) return Reduction<MapOp::multiply, T>::kernel(spec);
    }
    return op == MapOp::maximum ? Reduction<MapOp::maximum, T>::kernel(spec)
                                : Reduction<MapOp::minimum, T>::kernel(spec);
  });
}

}  // namespace orrery::cpu
