#include <fmt/core.h>

#include <orrery/core/ops.hpp>
#include <orrery/core/tape.hpp>
#include <orrery/core/tree.hpp>

#include "autodiff/level.hpp"

namespace orrery {
namespace {

Tensor conformed(std::string_view what, const Tensor& given, const Shape& shape, Dtype dtype) {
  if (given.shape() != shape) {
    throw Error(fmt::format("a {} has the shape {}, but its tensor has {}; they must be equal", what,
                            to_string(given.shape()), to_string(shape)));
  }
  return astype(given, dtype);
}

}  // namespace

void mark_ancestors(const Level& level, std::vector<bool>& marked) {
  for (std::size_t id = marked.size(); id-- > 0;) {
    for (const int parent : level.tape[id].parents) {
      if (marked[id] && parent >= 0) marked[parent] = true;
    }
  }
}

void push_forward_entries(const Level& level, const std::vector<bool>& needed, Tensors& tangents) {
  Tensors incoming;
  for (std::size_t id = 0; id < tangents.size(); ++id) {
    if (!needed[id]) continue;
    const TapeEntry& entry = level.tape[id];
    incoming.clear();
    for (const int parent : entry.parents) incoming.push_back(parent >= 0 ? tangents[parent] : Tensor());
    if (std::ranges::none_of(incoming, &Tensor::defined)) continue;
    tangents[id] = checked_tangent(*entry.rule, {entry.inputs, entry.output}, incoming);
  }
}

void pull_back_entry(const Level& level, std::size_t id, Tensors& adjoints) {
  const TapeEntry& entry = level.tape[id];
  if (!entry.rule || !adjoints[id].defined()) return;
  std::vector<bool> wanted(entry.parents.size());
  for (std::size_t i = 0; i < wanted.size(); ++i) wanted[i] = entry.parents[i] >= 0;
  const Tensors pulled =
      checked_cotangents(*entry.rule, {entry.inputs, entry.output}, std::exchange(adjoints[id], {}), wanted);
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    if (wanted[i]) adjoints[entry.parents[i]] = add_defined(adjoints[entry.parents[i]], pulled[i]);
  }
}

Derivative::Derivative(bool has_tape)
    : scope(std::make_unique<TransformScope>()), level(std::make_shared<Level>(scope->tag(), has_tape)) {}

Derivative::Derivative(Derivative&&) noexcept = default;

Derivative::~Derivative() {
  if (!level) return;
  close();
  // A tracked tensor that the user has kept must not keep the whole tape alive.
  level->tape = {};
}

void Derivative::close() {
  level->open = false;
  scope.reset();
}

bool Derivative::tracks(const Tensor& x) const { return x.body().level == level; }

Tensor Perturbation::seed(const Tensor& x, const Tensor& tangent) {
  if (!is_floating(x.dtype())) return x;
  return tracked(level, x, conformed("tangent", tangent, x.shape(), x.dtype()), 0);
}

Perturbation::Result Perturbation::finish(const Tensors& outputs) {
  close();
  Result result;
  for (const Tensor& y : outputs) {
    result.values.push_back(tracks(y) ? y.body().primal : y);
    result.tangents.push_back(tracks(y) ? y.body().tangent : zeros_like(y));
  }
  return result;
}

Tensor Tape::watch(const Tensor& x) {
  const int entry = is_floating(x.dtype()) ? static_cast<int>(level->tape.size()) : -1;
  inputs_.push_back({entry, x.shape(), x.dtype()});
  if (entry < 0) return x;
  level->tape.emplace_back();
  return tracked(level, x, {}, entry);
}

Tensors Tape::finish(const Tensors& outputs) {
  close();
  Tensors values;
  for (const Tensor& y : outputs) {
    outputs_.push_back({tracks(y) ? y.body().id : -1, y.shape(), y.dtype()});
    values.push_back(tracks(y) ? y.body().primal : y);
  }
  return values;
}

Tensors Tape::spread(const std::vector<End>& ends, const Tensors& given, std::string_view what) const {
  require_tensor_count(ends.size(), given.size());
  Tensors by_entry(level->tape.size());
  for (std::size_t i = 0; i < ends.size(); ++i) {
    const auto& [entry, shape, dtype] = ends[i];
    if (entry < 0 || !given[i].defined()) continue;
    by_entry[entry] = add_defined(by_entry[entry], conformed(what, given[i], shape, dtype));
  }
  return by_entry;
}

Tensors Tape::collect(const std::vector<End>& ends, const Tensors& by_entry) {
  Tensors results;
  for (const auto& [entry, shape, dtype] : ends) {
    results.push_back(entry >= 0 && by_entry[entry].defined() ? by_entry[entry] : zeros(shape, dtype));
  }
  return results;
}

Tensors Tape::sweep_back(const Tensors& cotangents, bool last_time) const {
  Tensors adjoints = spread(outputs_, cotangents, "cotangent");
  for (std::size_t id = adjoints.size(); id-- > 0;) {
    pull_back_entry(*level, id, adjoints);
    if (last_time) level->tape[id] = {};
  }
  return collect(inputs_, adjoints);
}

Tensors Tape::pull_back(const Tensors& cotangents) const& { return sweep_back(cotangents, false); }
Tensors Tape::pull_back(const Tensors& cotangents) && { return sweep_back(cotangents, true); }

Tensors Tape::push_forward(const Tensors& tangents) const {
  Tensors by_entry = spread(inputs_, tangents, "tangent");
  std::vector<bool> needed(by_entry.size());
  for (const End& output : outputs_) {
    if (output.entry >= 0) needed[output.entry] = true;
  }
  mark_ancestors(*level, needed);
  push_forward_entries(*level, needed, by_entry);
  return collect(outputs_, by_entry);
}

}  // namespace orrery
