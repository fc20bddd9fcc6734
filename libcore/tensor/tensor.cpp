#include <cstring>

#include <fmt/core.h>

#include "tensor/body.hpp"

namespace orrery {

Storage::Storage(Index bytes) : data_(new(std::align_val_t{64}) std::byte[bytes]), bytes_(bytes) {}
Storage::~Storage() { ::operator delete[](data_, std::align_val_t{64}); }

const TensorBody& Tensor::body() const {
  if (!body_) throw Error("this tensor has no value: it was declared but never assigned");
  return *body_;
}
const Shape& Tensor::shape() const { return body().layout.shape; }
Dtype Tensor::dtype() const { return body().dtype; }
Index Tensor::size(int axis) const { return shape()[axis < 0 ? axis + rank() : axis]; }

void Tensor::require_one_element() const {
  if (size() != 1)
    throw Error(fmt::format("item: the shape is {}, not one element; use to_vector", to_string(shape())));
}

void Tensor::copy_to(void* destination, Dtype dtype) const {
  dispatch(this->dtype(), [&]<class From>(From) {
    dispatch(dtype, [&]<class To>(To) {
      const auto* source = reinterpret_cast<const From*>(body().storage->data());
      for (Index i = 0; i < size(); ++i)
        static_cast<To*>(destination)[i] = static_cast<To>(source[body().layout.position(i)]);
    });
  });
}

BlankTensor blank_tensor(const Shape& shape, Dtype dtype) {
  auto storage = std::make_shared<Storage>(shape.elements() * size_of(dtype));
  const std::span<std::byte> bytes(storage->data(), storage->bytes());
  return {make_tensor({.layout = Layout::dense(shape), .dtype = dtype, .storage = std::move(storage)}),
          bytes};
}

Tensor tensor(const void* elements, Index count, const Shape& shape, Dtype dtype) {
  BlankTensor blank = blank_tensor(shape, dtype);
  if (count != shape.elements()) {
    throw Error(fmt::format("tensor: {} values do not fill the shape {}", count, to_string(shape)));
  }
  if (count > 0) std::memcpy(blank.bytes.data(), elements, blank.bytes.size());
  return std::move(blank.tensor);
}

}  // namespace orrery
