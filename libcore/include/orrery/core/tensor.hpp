#pragma once

#include <initializer_list>
#include <iosfwd>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <orrery/core/dtype.hpp>
#include <orrery/core/error.hpp>
#include <orrery/core/shape.hpp>

namespace orrery {

struct TensorBody;

// Where a tensor's elements are. An op runs on the GPU if any of its operands is there.
enum class Device : std::uint8_t { cpu, cuda };

// "cpu" or "cuda"
std::string_view name_of(Device device);

// An immutable n-dimensional array. Copies are cheap and share their elements.
class Tensor {
 public:
  // No value yet: only `defined()` and assignment work.
  Tensor() = default;
  explicit Tensor(std::shared_ptr<const TensorBody> body) : body_(std::move(body)) {}

  bool defined() const { return body_ != nullptr; }
  const Shape& shape() const;
  Dtype dtype() const;
  // While `compile` is tracing, a tensor has no elements yet, and this is `cpu`.
  Device device() const;
  int rank() const { return shape().rank(); }
  Index size() const { return shape().elements(); }
  // The size of one axis; negative axes count from the end.
  Index size(int axis) const;

  // The readers below work inside a derivative, which they leave alone, and throw while `compile` is tracing.

  // The only element, converted to T.
  template <Element T = double>
  T item() const {
    require_one_element();
    T value{};
    copy_to(&value, dtype_of<T>);
    return value;
  }

  // The elements in row-major order, converted to T.
  template <Element T = double>
  std::vector<T> to_vector() const {
    if constexpr (std::same_as<T, bool>) {
      const std::vector<std::int32_t> flags = to_vector<std::int32_t>();
      return {flags.begin(), flags.end()};
    } else {
      std::vector<T> values(size());
      copy_to(values.data(), dtype_of<T>);
      return values;
    }
  }

  // Writes `size()` elements of type `dtype` in row-major order.
  void copy_to(void* destination, Dtype dtype) const;

  // For the library's own use.
  const TensorBody& body() const {
    if (!body_) throw_undefined();
    return *body_;
  }
  bool is_shared_by(long handles) const { return body_.use_count() == handles; }

 private:
  [[noreturn]] static void throw_undefined();
  void require_one_element() const;

  std::shared_ptr<const TensorBody> body_;
};

using Tensors = std::vector<Tensor>;

// `x` with its elements on `device`. Derivatives pass through. A compiled function runs on one device as a
// whole, so its traced tensors stay as they are.
Tensor to(const Tensor& x, Device device);

// A new tensor and its elements in row-major order, which must all be written before the tensor is used.
struct BlankTensor {
  Tensor tensor;
  std::span<std::byte> bytes;

  template <Element T>
  std::span<T> elements() const {
    return {reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T)};
  }
};
BlankTensor blank_tensor(const Shape& shape, Dtype dtype);

// Copies `count` elements, which must fill `shape`.
Tensor tensor(const void* elements, Index count, const Shape& shape, Dtype dtype);

template <Element T>
Tensor tensor(const std::vector<T>& values, const Shape& shape) {
  if constexpr (std::same_as<T, bool>) {
    const std::vector<char> flags(values.begin(), values.end());
    return tensor(flags.data(), std::ssize(flags), shape, boolean);
  } else {
    return tensor(values.data(), std::ssize(values), shape, dtype_of<T>);
  }
}

template <Element T>
Tensor tensor(const std::vector<T>& values) {
  return tensor(values, {std::ssize(values)});
}

// The dtype follows the C++ type: `tensor({1.0, 2.0})` is float64 and `tensor({1.0F, 2.0F})` float32.
template <Element T>
Tensor tensor(std::initializer_list<T> values) {
  return tensor(values.begin(), std::ssize(values), {std::ssize(values)}, dtype_of<T>);
}

template <Element T>
Tensor tensor(std::initializer_list<std::initializer_list<T>> rows) {
  const Index columns = rows.size() == 0 ? 0 : std::ssize(*rows.begin());
  std::vector<T> values;
  for (const auto& row : rows) {
    if (std::ssize(row) != columns) throw Error("tensor: the rows differ in length");
    values.insert(values.end(), row);
  }
  return tensor(values, {std::ssize(rows), columns});
}

template <Element T>
Tensor scalar(T value) {
  return tensor(&value, 1, {}, dtype_of<T>);
}

// Nested rows with aligned columns, then the dtype and shape. The middle of a large tensor is left out.
std::string to_string(const Tensor& x);
std::ostream& operator<<(std::ostream& stream, const Tensor& x);

}  // namespace orrery
