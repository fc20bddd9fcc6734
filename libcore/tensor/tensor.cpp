#include <cstring>

#include <fmt/core.h>

#include <orrery/core/span.hpp>

#include "autodiff/rule.hpp"
#include "cuda/device.hpp"
#include "graph/emit.hpp"
#include "graph/trace.hpp"
#include "tensor/body.hpp"

namespace orrery {
namespace {

const Tensor& readable(const Tensor& x) {
  const Tensor& value = untracked(x);
  if (value.body().trace) {
    value.body().trace->require_open();
    throw TracedValueError(
        "a tensor's value cannot be read while it is being traced; choose between tensors with `where` "
        "instead of "
        "`if`, or return the value and read it outside");
  }
  return value;
}

}  // namespace

int axis_of(std::string_view op, Index axis, int rank) {
  if (axis < -rank || axis >= rank) {
    throw Error(fmt::format("{}: there is no axis {} among {}; count from 0, or from -1 for the last", op,
                            axis, rank));
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

std::string_view name_of(Device device) { return device == Device::cuda ? "cuda" : "cpu"; }

Tensor to(const Tensor& x, Device device) {
  if (x.device() == device || untracked(x).body().trace) return x;
  return apply_linear(
      "to", x,
      [=](const Tensor& t) { return t.body().storage && t.device() != device ? cuda::transfer(t) : t; },
      [source = x.device()](const Tensor& g, const Shape&) { return to(g, source); });
}

void Tensor::throw_undefined() {
  throw Error("this tensor has no value: it was declared but never assigned");
}

const Shape& Tensor::shape() const { return body().layout.shape; }
Dtype Tensor::dtype() const { return body().dtype; }
Device Tensor::device() const { return untracked(*this).body().is_on_gpu() ? Device::cuda : Device::cpu; }
Index Tensor::size(int axis) const { return shape()[axis_of("size", axis, rank())]; }

void Tensor::require_one_element() const {
  if (size() != 1) {
    throw Error(fmt::format("item: the shape is {}, not one element; use to_vector", to_string(shape())));
  }
}

void Tensor::copy_to(void* destination, Dtype dtype) const {
  const Tensor& value = readable(*this);
  if (size() == 0) return;
  if (value.body().is_on_gpu()) return cuda::transfer(value).copy_to(destination, dtype);
  const Tensor ready =
      dense(dtype == value.dtype() ? value : emit_map(MapOp::convert, {&value, 1}, shape(), dtype));
  std::memcpy(destination, ready.body().first_element(), size() * size_of(dtype));
}

const void* dense_elements(const Tensor& x, Dtype dtype) {
  const TensorBody& body = readable(x).body();
  if (body.dtype != dtype) {
    throw Error(fmt::format("as_span: the tensor is {}, not {}; convert it with astype", name_of(body.dtype),
                            name_of(dtype)));
  }
  if (body.is_on_gpu()) throw Error("as_span: the tensor is on the GPU; copy it with to(x, Device::cpu)");
  if (!body.layout.is_dense()) throw Error("as_span: the tensor is a strided view; copy it with contiguous");
  return body.first_element();
}

void require_valid_shape(std::string_view op, const Shape& shape) {
  double elements = 1;
  for (const Index size : shape) {
    if (size < 0) throw Error(fmt::format("{}: the shape {} has a negative size", op, to_string(shape)));
    elements *= static_cast<double>(std::max<Index>(size, 1));
  }
  if (elements > 0x1p56)
    throw Error(fmt::format("{}: the shape {} has over 2^56 elements", op, to_string(shape)));
}

BlankTensor blank_tensor(const Shape& shape, Dtype dtype) {
  require_valid_shape("tensor", shape);
  auto body = std::make_shared<TensorBody>(Layout::dense(shape), dtype,
                                           std::make_shared<Storage>(shape.elements() * size_of(dtype)));
  const std::span<std::byte> bytes(body->storage->data(), body->storage->bytes());
  return {Tensor(std::move(body)), bytes};
}

Tensor blank_on(Device device, const Shape& shape, Dtype dtype) {
  return make_tensor(
      {Layout::dense(shape), dtype, std::make_shared<Storage>(shape.elements() * size_of(dtype), device)});
}

Tensor tensor(const void* elements, Index count, const Shape& shape, Dtype dtype) {
  require_valid_shape("tensor", shape);
  if (count != shape.elements()) {
    throw Error(fmt::format("tensor: {} values do not fill the shape {}", count, to_string(shape)));
  }
  BlankTensor blank = blank_tensor(shape, dtype);
  if (count > 0) std::memcpy(blank.bytes.data(), elements, blank.bytes.size());
  return std::move(blank.tensor);
}

}  // namespace orrery
