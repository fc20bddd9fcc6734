#pragma once

#include <span>

#include <orrery/core/tensor.hpp>

namespace orrery {

// A copy of the elements, in row-major order.
template <class T, std::size_t extent>
Tensor from_span(std::span<T, extent> elements, const Shape& shape) {
  return tensor(elements.data(), std::ssize(elements), shape, dtype_of<std::remove_const_t<T>>);
}

template <class T, std::size_t extent>
Tensor from_span(std::span<T, extent> elements) {
  return from_span(elements, {std::ssize(elements)});
}

const void* dense_elements(const Tensor& x, Dtype dtype);

// The tensor's own elements, with no copy, valid while `x` lives and keeps its value. T must be its type, and
// the elements must be in row-major order: see `contiguous`.
template <Element T>
std::span<const T> as_span(const Tensor& x) {
  return {static_cast<const T*>(dense_elements(x, dtype_of<T>)), static_cast<std::size_t>(x.size())};
}

template <Element T>
std::span<const T> as_span(Tensor&& x) = delete;

}  // namespace orrery
