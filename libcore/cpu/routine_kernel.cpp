#include <algorithm>
#include <cmath>

#include "cpu/block.hpp"
#include "cpu/factorise.hpp"
#include "cpu/functors.hpp"
#include "cpu/independent_loop.hpp"

namespace orrery::cpu {
namespace {

// Reals add up in float64, so that a long float32 sum keeps growing.
template <class T>
void cumsum(const T* x, T* result, Index rows, Index columns) {
  using Total = std::conditional_t<std::floating_point<T>, double, T>;
  if (columns == 1) {
    Total total = 0;
    for (Index i = 0; i < rows; ++i)
      result[i] = static_cast<T>(total = functor<MapOp::add>(total, Total{x[i]}));
    return;
  }
  constexpr Index strip = 512;
  std::array<Total, strip> totals;
  for (Index first = 0; first < columns; first += strip) {
    const Index width = std::min(strip, columns - first);
    std::fill_n(totals.begin(), width, 0);
    for (Index at = first; at < rows * columns; at += columns) {
      for (Index j = 0; j < width; ++j) {
        result[at + j] = static_cast<T>(totals[j] = functor<MapOp::add>(totals[j], Total{x[at + j]}));
      }
    }
  }
}

// `ordered`, or else only `a` is NaN. Branches would keep the loops that use this from being vectorised.
template <class T>
bool or_lone_nan(bool ordered, T a, T b) {
  return (int{ordered} | (int{std::isnan(a)} & int{!std::isnan(b)})) != 0;
}

// The first of the largest values down each column, or of the smallest; a NaN beats them all.
template <class T, bool largest>
void find_extremes(const T* x, Index* result, Index rows, Index columns) {
  const auto beats = [](T value, T best) {
    return or_lone_nan(largest ? value > best : value < best, value, best);
  };
  constexpr Index strip = 256;
  std::array<T, strip> best;
  if (columns == 1) {
    // New records soon become rare, so most strips need only a vectorised look.
    T record = x[*result = 0];
    for (Index first = 0; first < rows; first += strip) {
      const Index end = std::min(rows, first + strip);
      if (std::count_if(x + first, x + end, [&](T value) { return beats(value, record); }) == 0) continue;
      for (Index i = first; i < end; ++i) {
        if (beats(x[i], record)) record = x[*result = i];
      }
    }
    return;
  }
  for (Index first = 0; first < columns; first += strip) {
    const Index width = std::min(strip, columns - first);
    std::copy_n(x + first, width, best.begin());
    std::fill_n(result + first, width, 0);
    for (Index i = 1; i < rows; ++i) {
      ORRERY_INDEPENDENT_LOOP
      for (Index j = 0; j < width; ++j) {
        const T value = x[i * columns + first + j];
        const bool wins = beats(value, best[j]);
        result[first + j] = wins ? i : result[first + j];
        best[j] = wins ? value : best[j];
      }
    }
  }
}

// Bisection without branches, which random queries would mispredict half the time.
template <class T>
Index search(const T* sorted, Index length, T value, bool right) {
  const auto before = [](T a, T b) { return or_lone_nan(a < b, b, a); };
  const auto goes_after = [&](T edge) { return right ? !before(value, edge) : before(edge, value); };
  Index low = 0;
  for (; length > 1; length -= length / 2) low += goes_after(sorted[low + length / 2 - 1]) * (length / 2);
  return low + goes_after(sorted[low]);
}

template <class T>
void run_item(Routine routine, const T* a, const T* b, std::byte* result, const Shape& a_shape,
              Index b_columns) {
  if (routine == Routine::cumsum) return cumsum(a, reinterpret_cast<T*>(result), a_shape[1], a_shape[2]);
  auto* const positions = reinterpret_cast<Index*>(result);
  if (routine == Routine::argmax) return find_extremes<T, true>(a, positions, a_shape[1], a_shape[2]);
  if (routine == Routine::argmin) return find_extremes<T, false>(a, positions, a_shape[1], a_shape[2]);
  if (routine == Routine::search_left || routine == Routine::search_right) {
    for (Index j = 0; j < b_columns; ++j) {
      positions[j] = search(a, a_shape[2], b[j], routine == Routine::search_right);
    }
  } else if constexpr (std::floating_point<T>) {
    factorise(routine, a, b, reinterpret_cast<T*>(result), a_shape[1], b_columns);
  }
}

template <class T>
BlockKernel make_routine(const KernelSpec& spec) {
  const Node& node = spec.node();
  const std::size_t last = node.operands.size() - 1;
  const Index items = spec.layout(0).shape[0];
  return [routine = std::get<Routine>(node.primitive), a = spec.place(0), a_view = spec.layout(0),
          b = spec.place(last), b_view = spec.layout(last), result = spec.result(),
          item_size = node.size() / items, per_row = items / node.rows](const Block& block) {
    const Index first = block.first(per_row);
    const T* const lefts = block.at<T>(a, a_view.offset + first * a_view.strides[0]);
    const T* const rights = block.at<T>(b, b_view.offset + first * b_view.strides[0]);
    std::byte* const results = block.address(result, first * item_size);
    for (Index i = 0, count = block.count(per_row); i < count; ++i) {
      run_item(routine, lefts + i * a_view.strides[0], rights + i * b_view.strides[0],
               results + i * item_size * result.element_size, a_view.shape, b_view.shape[2]);
    }
  };
}

}  // namespace

BlockKernel routine_kernel(const KernelSpec& spec) {
  const Dtype dtype = spec.node().operands[0].dtype;
  if (dtype == int64) return make_routine<std::int64_t>(spec);
  return dispatch_real(dtype, [&]<class T>(T) { return make_routine<T>(spec); });
}

}  // namespace orrery::cpu
