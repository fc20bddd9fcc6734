#include "graph/emit.hpp"

#include "cpu/eager.hpp"
#include "cuda/device.hpp"
#include "graph/trace.hpp"

namespace orrery {
namespace {

Trace* innermost_trace(std::span<const Tensor> operands) {
  Trace* innermost = nullptr;
  for (const Tensor& x : operands) {
    Trace* trace = x.body().trace.get();
    if (trace != nullptr && (innermost == nullptr || trace->tag() > innermost->tag())) innermost = trace;
  }
  return innermost;
}

// `shape` with size 1 along the axes where every operand only repeats itself.
Shape distinct_shape(std::span<const Tensor> operands, const Shape& shape) {
  Shape distinct = shape;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const auto varies = [&](const Tensor& x) {
      const Layout& layout = x.body().layout;
      const int own = axis - (shape.rank() - layout.shape.rank());
      return own >= 0 && layout.shape[own] > 1 && layout.strides[own] != 0;
    };
    if (shape[axis] > 1 && std::ranges::none_of(operands, varies)) distinct[axis] = 1;
  }
  return distinct;
}

}  // namespace

bool is_stored_number(const Tensor& x, int number) {
  const TensorBody& body = x.body();
  if (!body.storage || body.is_on_gpu() || !body.layout.is_uniform()) return false;
  return dispatch(body.dtype, [&]<class T>(T) {
    return *reinterpret_cast<const T*>(body.first_element()) == static_cast<T>(number);
  });
}

Tensor emit(const Primitive& primitive, std::span<const Tensor> operands, const Shape& shape, Dtype dtype) {
  if (shape.elements() == 0) return blank_tensor(shape, dtype).tensor;
  if (Trace* trace = innermost_trace(operands)) return trace->record(primitive, operands, shape, dtype);
  if (std::ranges::any_of(operands, [](const Tensor& x) { return x.body().is_on_gpu(); }))
    return cuda::run_now(primitive, operands, shape, dtype);
  return cpu::run_now(primitive, operands, shape, dtype);
}

Tensor emit_map(MapOp op, std::span<const Tensor> operands, const Shape& shape, Dtype dtype) {
  if (shape.elements() == 0) return blank_tensor(shape, dtype).tensor;
  const auto expanded = [&](const Tensor& x) { return with_layout(x, x.body().layout.broadcast(shape)); };

  // Every reverse sweep starts by multiplying by ones.
  if (op == MapOp::multiply && is_stored_number(operands[0], 1)) return expanded(operands[1]);
  if (op == MapOp::multiply && is_stored_number(operands[1], 1)) return expanded(operands[0]);

  // The gradients of a transposed weight are summed in the order in which they are stored.
  const auto is_turned = [&](const Tensor& x) {
    const Layout& layout = x.body().layout;
    return shape.rank() == 2 && layout.shape == shape && !layout.is_dense() &&
           layout.permuted({1, 0}).is_dense();
  };
  if (op == MapOp::add && std::ranges::all_of(operands, is_turned)) {
    const auto turned = [](const Tensor& x) { return with_layout(x, x.body().layout.permuted({1, 0})); };
    return turned(
        emit(Map{op}, std::array{turned(operands[0]), turned(operands[1])}, {shape[1], shape[0]}, dtype));
  }

  const Shape distinct = distinct_shape(operands, shape);
  if (distinct == shape) return emit(Map{op}, operands, shape, dtype);
  std::array<Tensor, 3> reduced;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    reduced[i] = with_layout(operands[i], operands[i].body().layout.broadcast(distinct));
  }
  return expanded(emit(Map{op}, std::span(reduced).first(operands.size()), distinct, dtype));
}

Tensor with_layout(const Tensor& x, const Layout& layout) {
  const TensorBody& body = x.body();
  if (body.trace) body.trace->require_open();
  if (layout == body.layout) return x;
  return make_tensor(
      {.layout = layout, .dtype = body.dtype, .storage = body.storage, .trace = body.trace, .id = body.id});
}

Tensor with_shape(const Tensor& x, const Shape& shape) {
  if (const auto layout = x.body().layout.reshaped(shape)) return with_layout(x, *layout);
  return with_layout(dense(x), Layout::dense(shape));
}

Tensor dense(const Tensor& x) {
  return x.body().layout.is_dense() ? x : emit(Map{MapOp::convert}, {&x, 1}, x.shape(), x.dtype());
}

}  // namespace orrery
