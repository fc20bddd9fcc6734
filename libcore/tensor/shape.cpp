#include <ostream>

#include <fmt/format.h>

#include <orrery/core/error.hpp>
#include <orrery/core/shape.hpp>

namespace orrery {

Shape Shape::with(int axis, Index size) const {
  Shape result = *this;
  result[axis] = size;
  return result;
}

Shape Shape::inserted(int axis, Index size) const {
  Shape result = *this;
  result.push_back(size);
  std::rotate(result.begin() + axis, result.end() - 1, result.end());
  return result;
}

Shape Shape::without(int axis) const { return part(0, axis).followed_by(part(axis + 1)); }

Shape Shape::followed_by(const Shape& tail) const {
  Shape result = *this;
  for (const Index size : tail) result.push_back(size);
  return result;
}

void Shape::throw_too_many_axes() {
  throw Error(fmt::format("a tensor has at most {} axes; merge some with reshape", max_rank));
}

std::string to_string(const Shape& shape) { return fmt::format("[{}]", fmt::join(shape, ", ")); }

std::ostream& operator<<(std::ostream& stream, const Shape& shape) { return stream << to_string(shape); }

}  // namespace orrery
