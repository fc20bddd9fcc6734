#include "graph/fused.hpp"

#include "graph/program.hpp"
#include "graph/trace.hpp"

namespace orrery {

bool is_worth_fusing(std::span<const Tensor> inputs) {
  return std::ranges::any_of(inputs,
                             [](const Tensor& x) { return x.defined() && x.size() >= least_fused_size; }) &&
         std::ranges::all_of(inputs, [](const Tensor& x) { return !x.defined() || x.body().storage; });
}

Tensors fused(const std::function<Tensors(const Tensors&)>& function, const Tensors& inputs) {
  if (!is_worth_fusing(inputs)) return function(inputs);
  Tensors results;
  Graph graph;
  try {
    Recording recording;
    Tensors traced = inputs;
    for (Tensor& x : traced) {
      if (x.defined() && x.size() > 1) x = recording->capture(x);
    }
    results = function(traced);
    Tensors defined = results;
    std::erase_if(defined, [](const Tensor& x) { return !x.defined(); });
    graph = recording.finish(defined);
  } catch (const TracedValueError&) {
    // A user's op may look at values, for instance to end an iteration.
    return function(inputs);
  }
  const Tensors values = run_once(std::move(graph));
  for (auto value = values.begin(); Tensor & result : results) {
    if (result.defined()) result = *value++;
  }
  return results;
}

}  // namespace orrery
