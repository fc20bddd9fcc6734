#pragma once

#include "autodiff/rule.hpp"
#include "tensor/transform_scope.hpp"

namespace orrery {

// One op on a tape. It holds only tensors that this derivative does not track, so nothing is freed
// recursively.
struct TapeEntry {
  std::shared_ptr<const Rule> rule;  // none for a watched tensor
  Tensors inputs;
  Tensor output;
  // The entry that made each input, or -1.
  std::vector<int> parents;
};

// One derivative in progress. Where levels nest, an op goes to the one with the highest tag first, so that a
// perturbation is never confused with another's (Siskind and Pearlmutter 2005).
struct Level {
  Tag tag;
  bool has_tape;
  bool open = true;
  std::vector<TapeEntry> tape;
};

// The parts of a sweep. Their lists have an element for each entry of the tape.
void mark_ancestors(const Level& level, std::vector<bool>& marked);
void push_forward_entries(const Level& level, const std::vector<bool>& needed, Tensors& tangents);
// Passes the entry's adjoint on to its parents. Only a watched tensor keeps its own.
void pull_back_entry(const Level& level, std::size_t id, Tensors& adjoints);

// `primal` as tracked by `level`.
inline Tensor tracked(std::shared_ptr<Level> level, Tensor primal, Tensor tangent, int entry) {
  const TensorBody& body = primal.body();
  return make_tensor({.layout = {body.layout.shape},
                      .dtype = body.dtype,
                      .level = std::move(level),
                      .primal = std::move(primal),
                      .tangent = std::move(tangent),
                      .id = entry});
}

}  // namespace orrery
