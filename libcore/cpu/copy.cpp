#include "cpu/copy.hpp"

#include "cpu/simd.hpp"

namespace orrery::cpu {
namespace {

template <class T>
void copy_element(T* destination, const T* source) {
  std::memcpy(destination, source, sizeof(T));
}

// Rows that are dense or uniform. Vectors of reals move any bits of that size unchanged.
template <class T>
void copy_rows(T* to, const T* from, const MatrixCopy& copy) {
  const Index whole = copy.columns / lanes<T> * lanes<T>;
  const Index rest = copy.columns - whole;
  for (Index row = 0; row < copy.rows; ++row) {
    const T* const source = from + row * copy.row_stride;
    T* const destination = to + row * copy.destination_stride;
    if (copy.column_stride == 0) {
      T element;
      copy_element(&element, source);
      const Vector<T> value(element);
      for (Index i = 0; i < whole; i += lanes<T>) value.store_unaligned(destination + i);
      if (rest > 0) store_first(destination + whole, rest, value);
    } else {
      for (Index i = 0; i < whole; i += lanes<T>) load(source + i).store_unaligned(destination + i);
      if (rest > 0) store_first(destination + whole, rest, load_first(source + whole, rest));
    }
  }
}

// The source's columns are dense.
template <class T>
void copy_transposed(T* to, const T* from, const MatrixCopy& copy) {
  constexpr int width = lanes<T>;
  for (Index column = 0; column < copy.columns; column += width) {
    const Index columns = std::min<Index>(width, copy.columns - column);
    for (Index row = 0; row < copy.rows; row += width) {
      const Index rows = std::min<Index>(width, copy.rows - row);
      std::array<Vector<T>, width> square;
      unrolled<width>([&](auto i) {
        square[i] =
            load_first(from + (column + std::min<Index>(i, columns - 1)) * copy.column_stride + row, rows);
      });
      transpose<T>(square);
      unrolled<width>([&](auto i) {
        if (i < rows) store_first(to + (row + i) * copy.destination_stride + column, columns, square[i]);
      });
    }
  }
}

template <class T>
[[gnu::flatten]] void copy_as(const MatrixCopy copy) {
  T* const to = reinterpret_cast<T*>(copy.destination);
  const T* const from = reinterpret_cast<const T*>(copy.source);
  if constexpr (std::floating_point<T>) {
    if (copy.columns > 2 && (copy.column_stride == 0 || copy.column_stride == 1))
      return copy_rows(to, from, copy);
    if (copy.columns > 3 && copy.rows > 3 && copy.row_stride == 1) return copy_transposed(to, from, copy);
  }
  const auto copy_one = [&](Index row, Index column) {
    copy_element(to + row * copy.destination_stride + column,
                 from + row * copy.row_stride + column * copy.column_stride);
  };
  if (copy.columns < 8) {
    for (Index column = 0; column < copy.columns; ++column) {
      for (Index row = 0; row < copy.rows; ++row) copy_one(row, column);
    }
  } else {
    for (Index row = 0; row < copy.rows; ++row) {
      for (Index column = 0; column < copy.columns; ++column) copy_one(row, column);
    }
  }
}

}  // namespace

void copy_matrix(const MatrixCopy& copy, Index element_size) {
  if (element_size == 4) return copy_as<float>(copy);
  if (element_size == 8) return copy_as<double>(copy);
  copy_as<std::uint8_t>(copy);
}

// The range is the end of a row, then whole rows of the last two axes, then the start of a row.
void copy_range(std::byte* destination, const Block& block, const Place& source, const Layout& view,
                Index first, Index count) {
  const int rank = view.shape.rank();
  const Index width = view.shape.back();
  const Index height = rank > 1 ? view.shape[rank - 2] : 1;
  const Index row_stride = rank > 1 ? view.strides[rank - 2] : 0;
  while (count > 0) {
    const Index columns = std::min(count, width - first % width);
    const Index rows = columns < width ? 1 : std::min(count / width, height - first / width % height);
    copy_matrix({destination, width, block.address(source, view.position(first)), row_stride,
                 view.strides.back(), rows, columns},
                source.element_size);
    destination += rows * columns * source.element_size;
    first += rows * columns;
    count -= rows * columns;
  }
}

}  // namespace orrery::cpu
