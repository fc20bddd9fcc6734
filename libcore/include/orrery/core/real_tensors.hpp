#pragma once

// Only real tensors are differentiated and trained. These set the integer and boolean ones aside.

#include <orrery/core/tensor.hpp>

namespace orrery {

inline bool is_real(const Tensor& x) { return is_floating(x.dtype()); }

inline Tensors real_tensors(Tensors all) {
  std::erase_if(all, [](const Tensor& x) { return !is_real(x); });
  return all;
}

// `all`, with the first of `reals` in the places of its real tensors.
inline Tensors with_real_tensors(Tensors all, const Tensors& reals) {
  for (std::size_t next = 0; Tensor & x : all)
    if (is_real(x)) x = reals.at(next++);
  return all;
}

}  // namespace orrery
