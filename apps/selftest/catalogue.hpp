#pragma once

// Every op, with inputs that suit it. `selftest` checks them, `bench ops` times them, and the tests compare
// them with the entries of the same names in tests/peers/torch_ops.py.

#include <functional>
#include <string>

#include <orrery/core/random.hpp>

namespace orrery::app::selftest {

// An input of about side^2 elements.
using MakeInput = std::function<Tensor(const Key& key, Index side)>;

struct CatalogueEntry {
  std::string name;
  std::vector<MakeInput> make_inputs;
  std::function<Tensor(const Tensors&)> function;
  // False where equal elements meet a tie or make a matrix singular.
  bool allows_repeats = true;

  Tensors inputs(const Key& key, Index side, Dtype dtype) const;
  // The value and, if it is real, the gradient of its sum with these weights.
  Tensors value_and_gradient(const Tensors& x, const Tensor& weights) const;
};

// Random numbers of the shape of y, the same in either precision.
Tensor weights_like(const Tensor& y);

std::vector<CatalogueEntry> catalogue();
// The entries whose names match a shell pattern, as given to --only. It is an InputError if none does.
std::vector<CatalogueEntry> matching(const std::string& pattern);

}  // namespace orrery::app::selftest
