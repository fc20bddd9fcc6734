#include <fmt/core.h>

#include <orrery/core/autodiff.hpp>
#include <orrery/core/ops.hpp>

#include "tensor/body.hpp"

namespace orrery {

Tensor stop_gradient(const Tensor& x) { return untracked(x); }

namespace detail {
namespace {

Index real_elements(const Tensors& tensors, int leading) {
  Index total = 0;
  for (const Tensor& x : tensors) total += is_floating(x.dtype()) ? x.shape().elements(leading) : 0;
  return total;
}

// blocks[i][j] is the response of `to[j]` to each element of `from[i]`, with those elements along `axis`.
template <class Sweep>
std::vector<Tensors> responses(const Tensors& from, const Tensors& to, int leading, int axis, Sweep sweep) {
  std::vector<Tensors> blocks;
  for (std::size_t i = 0; i < from.size(); ++i) {
    const Shape own = from[i].shape().part(leading);
    const Tensor elements = broadcast_to(reshape(arange(own.elements()), own), from[i].shape());
    std::vector<Tensors> columns(to.size());
    Tensors seeds(from.size());
    for (Index element = 0; element < own.elements(); ++element) {
      seeds[i] = elements == element;
      const Tensors results = sweep(seeds);
      for (std::size_t j = 0; j < to.size(); ++j) columns[j].push_back(results[j]);
    }
    Tensors& row = blocks.emplace_back();
    for (std::size_t j = 0; j < to.size(); ++j) {
      row.push_back(columns[j].empty() ? zeros({0}, to[j].dtype()) : stack(columns[j], axis));
    }
  }
  return blocks;
}

}  // namespace

Tensors unit_cotangent(const Tensors& outputs, int leading) {
  if (outputs.empty()) throw Error("grad: the function returns no tensor");
  const Tensor& y = outputs[0];
  if (y.shape().elements(leading) != 1 || !is_floating(y.dtype())) {
    throw Error(
        fmt::format("grad: the function returns {}{}, not one real number{}; take its sum, or use jacobian",
                    name_of(y.dtype()), to_string(y.shape()), leading > 0 ? " a row" : ""));
  }
  Tensors cotangents(outputs.size());
  cotangents[0] = ones_like(y);
  return cotangents;
}

void require_differentiable(const Tensors& inputs) {
  if (inputs.empty())
    throw Error("derivative: the argument holds no tensor; wrap a plain number with scalar()");
  if (std::ranges::none_of(inputs, [](const Tensor& x) { return is_floating(x.dtype()); })) {
    throw Error(fmt::format(
        "derivative: the argument is {}, which has none; write 1.0 for 1, or convert it with astype",
        name_of(inputs[0].dtype())));
  }
}

Tensors jacobian_blocks(const Tape& tape, const Tensors& inputs, const Tensors& outputs, int leading) {
  const bool forward = real_elements(inputs, leading) <= real_elements(outputs, leading);
  const std::vector<Tensors> found =
      forward ? responses(inputs, outputs, leading, -1,
                          [&](const Tensors& seeds) { return tape.push_forward(seeds); })
              : responses(outputs, inputs, leading, leading,
                          [&](const Tensors& seeds) { return tape.pull_back(seeds); });
  Tensors blocks;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    for (std::size_t o = 0; o < outputs.size(); ++o) {
      const Tensor block = reshape(forward ? found[i][o] : found[o][i],
                                   outputs[o].shape().followed_by(inputs[i].shape().part(leading)));
      blocks.push_back(astype(block, std::max(inputs[i].dtype(), outputs[o].dtype())));
    }
  }
  return blocks;
}

}  // namespace detail
}  // namespace orrery
