#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <string>

namespace orrery {

using Index = std::int64_t;

inline constexpr int max_rank = 8;

// One number per axis, held without allocation: the sizes of a tensor, its strides, or a list of axes.
class Shape {
 public:
  Shape() = default;
  Shape(std::initializer_list<Index> sizes) : Shape(sizes.begin(), sizes.end()) {}
  Shape(const Index* first, const Index* last) {
    for (; first != last; ++first) push_back(*first);
  }

  int rank() const { return rank_; }
  bool empty() const { return rank_ == 0; }
  Index operator[](Index axis) const { return sizes_[axis]; }
  Index& operator[](Index axis) { return sizes_[axis]; }
  Index back() const { return sizes_[rank_ - 1]; }
  Index& back() { return sizes_[rank_ - 1]; }
  const Index* begin() const { return sizes_.data(); }
  const Index* end() const { return sizes_.data() + rank_; }
  Index* begin() { return sizes_.data(); }
  Index* end() { return sizes_.data() + rank_; }

  // The product of the sizes of axes [first, last).
  Index elements(int first = 0, int last = max_rank) const {
    Index product = 1;
    for (int axis = first; axis < std::min(last, rank_); ++axis) product *= sizes_[axis];
    return product;
  }

  void push_back(Index size) {
    if (rank_ == max_rank) throw_too_many_axes();
    sizes_[rank_++] = size;
  }

  // Copies with one axis changed.
  Shape with(int axis, Index size) const;
  Shape inserted(int axis, Index size) const;
  Shape without(int axis) const;

  // Axes [first, last), and these axes followed by those of `tail`.
  Shape part(int first, int last = max_rank) const {
    return {begin() + first, begin() + std::min(last, rank_)};
  }
  Shape followed_by(const Shape& tail) const;

  bool operator==(const Shape& other) const {
    if (rank_ != other.rank_) return false;
    for (int axis = 0; axis < rank_; ++axis) {
      if (sizes_[axis] != other.sizes_[axis]) return false;
    }
    return true;
  }

 private:
  [[noreturn]] static void throw_too_many_axes();

  std::array<Index, max_rank> sizes_{};
  int rank_ = 0;
};

// "[32, 4]"
std::string to_string(const Shape& shape);
std::ostream& operator<<(std::ostream& stream, const Shape& shape);

}  // namespace orrery
