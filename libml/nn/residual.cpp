#include <fmt/core.h>

#include <orrery/core/ops.hpp>
#include <orrery/ml/nn/residual.hpp>

namespace orrery::nn {
namespace {

// Cuts each weight whose output may not see as many of the network's inputs as its input does.
Linear masked(Linear layer, const Tensor& seen_by_inputs, const Tensor& seen_by_outputs) {
  layer.weight = where(expand_dims(seen_by_inputs, 1) <= seen_by_outputs, layer.weight, 0);
  return layer;
}

ResidualNet with_masks(ResidualNet net) {
  const Index inputs = net.input.weight.size(0);
  const Index outputs = net.output.weight.size(1);
  const Tensor hidden =
      mod(arange(net.input.weight.size(1)), std::max<Index>(1, inputs - 1)) + (inputs > 1 ? 1 : 0);
  net.input = masked(net.input, arange(inputs) + 1, hidden);
  for (ResidualNet::Block& block : net.blocks) {
    for (Linear& layer : block.layers) layer = masked(layer, hidden, hidden);
  }
  net.output = masked(net.output, hidden, floor(arange(outputs) * inputs / outputs));
  return net;
}

}  // namespace

ResidualNet::ResidualNet(Index inputs, Index outputs, const Key& key, const ResidualOptions& options)
    : activation(options.activation), autoregressive(options.autoregressive) {
  if (inputs < 0 || options.context < 0 || options.blocks < 0 ||
      (autoregressive && (inputs == 0 || outputs % inputs != 0))) {
    throw InputError(
        fmt::format("ResidualNet: {} inputs, {} of context, {} blocks and {} outputs do not make a network",
                    inputs, options.context, options.blocks, outputs));
  }
  const auto layer = [&](Index from, Index to, const Key& own) {
    return Linear(from, to, own, lecun_normal, options.dtype);
  };
  // With nothing to look at, the network is its biases.
  input = layer(std::max<Index>(1, inputs + options.context), options.hidden, key.fold("input"));
  if (options.context > 0) context_weight = contiguous(slice(input.weight, 0, inputs));
  input.weight = slice(input.weight, 0, 0, inputs);
  for (Index i = 0; i < options.blocks; ++i) {
    Block& block = blocks.emplace_back();
    for (const int j : {0, 1})
      block.layers.push_back(layer(options.hidden, options.hidden, key.fold(i).fold(j)));
    block.layers[1].weight *= 0.01;
    if (options.batch_norm) block.norms.assign(2, BatchNorm(options.hidden, options.dtype));
    if (options.context > 0 && options.gated)
      block.gate = layer(options.context, options.hidden, key.fold(i).fold("gate"));
  }
  output = layer(options.hidden, outputs, key.fold("output"));
}

Tensor ResidualNet::operator()(const Tensor& x, const Tensor& context, TrainingPass* training) const {
  const Index wanted = context_weight.defined() ? context_weight.size(0) : 0;
  if (context.defined() ? context.rank() != 2 || context.size(1) != wanted : wanted > 0) {
    throw Error(fmt::format("ResidualNet: it takes a context [rows, {}], but was given {}", wanted,
                            context.defined() ? to_string(context.shape()) : "none"));
  }
  // The norms must stay this object's own, for the training pass to find them.
  const ResidualNet linear = autoregressive ? with_masks(*this) : *this;
  Linear first = linear.input;
  if (wanted > 0) first.bias = matmul(astype(context, context_weight.dtype()), context_weight) + first.bias;
  Tensor hidden = first(x);
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    const Block& block = blocks[i];
    Tensor branch = hidden;
    for (std::size_t j = 0; j < block.layers.size(); ++j) {
      if (!block.norms.empty()) branch = block.norms[j](branch, training);
      branch = linear.blocks[i].layers[j](activation(branch));
    }
    hidden += block.gate ? branch * sigmoid((*block.gate)(context)) : branch;
  }
  return linear.output(hidden);
}

}  // namespace orrery::nn
