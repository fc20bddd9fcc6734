#include <fmt/core.h>

#include <orrery/core/ops.hpp>
#include <orrery/core/tree.hpp>

namespace orrery {

std::string to_string(const TreePath& path) {
  if (path.parent == nullptr) return "";
  const std::string own = path.index < 0 ? std::string(path.name) : std::to_string(path.index);
  return path.parent->parent == nullptr ? own : to_string(*path.parent) + "." + own;
}

void require_tensor_count(std::size_t wanted, std::size_t given) {
  if (wanted != given) {
    throw Error(
        fmt::format("a tree of {} tensors was given {}; both must have the same structure", wanted, given));
  }
}

Tensor ravel(const Tensors& tensors, int leading) {
  Tensors vectors;
  for (const Tensor& x : tensors) {
    vectors.push_back(reshape(x, x.shape().part(0, leading).followed_by({x.shape().elements(leading)})));
  }
  return vectors.empty() ? zeros({0}) : concatenate(vectors, -1);
}

Tensors unravel(const Tensors& like, const Tensor& vector, int leading) {
  Index total = 0;
  for (const Tensor& x : like) total += x.shape().elements(leading);
  if (vector.rank() != leading + 1 || vector.size(-1) != total) {
    throw Error(fmt::format("unravel: the tree has {} elements, but the vector's shape is {}", total,
                            to_string(vector.shape())));
  }
  Tensors pieces;
  Index start = 0;
  for (const Tensor& x : like) {
    const Index stop = start + x.shape().elements(leading);
    pieces.push_back(astype(reshape(slice(vector, -1, start, stop), x.shape()), x.dtype()));
    start = stop;
  }
  return pieces;
}

}  // namespace orrery
