#include <fmt/core.h>

#include <orrery/core/ops.hpp>
#include <orrery/core/tape.hpp>

#include "autodiff/level.hpp"

namespace orrery {
namespace {

const std::shared_ptr<Level>* innermost_level(const Rule& rule, TensorSpan inputs) {
  const std::shared_ptr<Level>* innermost = nullptr;
  for (const Tensor& x : inputs) {
    const std::shared_ptr<Level>& level = x.body().level;
    if (!level) continue;
    if (!level->open) {
      throw Error(
          fmt::format("{}: a tensor from inside a derivative was used after it ended; return it, or keep its "
                      "stop_gradient",
                      rule.name()));
    }
    if (innermost == nullptr || level->tag > (*innermost)->tag) innermost = &level;
  }
  return innermost;
}

}  // namespace

Tensor track(const std::shared_ptr<const Rule>& rule, TensorSpan inputs) {
  const std::shared_ptr<Level>* const innermost = innermost_level(*rule, inputs);
  if (innermost == nullptr) return checked_value(*rule, inputs);
  const std::shared_ptr<Level>& level = *innermost;

  Tensors primals;
  primals.reserve(inputs.size());
  for (const Tensor& x : inputs) primals.push_back(x.body().level == level ? x.body().primal : x);
  Tensor output = track(rule, primals);
  if (!is_floating(output.dtype())) return output;

  if (!level->has_tape) {
    Tensors tangents;
    tangents.reserve(inputs.size());
    for (const Tensor& x : inputs) tangents.push_back(x.body().level == level ? x.body().tangent : Tensor());
    Tensor tangent = checked_tangent(*rule, {primals, output}, tangents);
    return tangent.defined() ? tracked(level, std::move(output), std::move(tangent), 0) : output;
  }

  TapeEntry& entry = level->tape.emplace_back(rule);
  entry.parents.reserve(inputs.size());
  for (const Tensor& x : inputs) entry.parents.push_back(x.body().level == level ? x.body().id : -1);
  if (rule->needs_point() || FiniteCheck::is_active()) {
    entry.inputs = std::move(primals);
    entry.output = output;
  }
  return tracked(level, std::move(output), {}, static_cast<int>(level->tape.size() - 1));
}

// The tangent is linear in the input tangents, so its reverse derivative anywhere, say at zero, is its
// transpose.
Tensors Rule::cotangents(const Point& point, const Tensor& cotangent, const std::vector<bool>& wanted) const {
  Tape tape;
  Tensors tangents(wanted.size());
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    if (wanted[i]) tangents[i] = tape.watch(zeros_like(point.inputs[i]));
  }
  const Tensor output = tangent(point, tangents);
  Tensors results(wanted.size());
  if (!output.defined()) return results;
  tape.finish({output});
  const Tensors pulled = std::move(tape).pull_back({cotangent});
  for (std::size_t i = 0, next = 0; i < wanted.size(); ++i) {
    if (wanted[i]) results[i] = pulled[next++];
  }
  return results;
}

Tensor add_defined(const Tensor& a, const Tensor& b) {
  if (!a.defined()) return b;
  return b.defined() ? a + b : a;
}

}  // namespace orrery
