#pragma once

#include <utility>
#include <vector>

#include <orrery/core/ranks.hpp>
#include <orrery/core/tree.hpp>

// How ranks share a training step: each finds the gradient of some of the batch's rows, and all apply the
// mean.
namespace orrery {

// The tensors of the model that the loss assigned to, by their place among the weights.
using Assignments = std::vector<std::pair<std::size_t, Tensor>>;

// What the loss makes of some rows.
struct Findings {
  Tensor loss;
  Tensors gradients;
  Assignments assigned;
};

// One rank's rows of a batch, and their weight in its mean.
struct BatchPart {
  // Batch norm needs two rows, so a small batch leaves some ranks over. They repeat the first's rows, with no
  // weight.
  static BatchPart of(Index batch_rows, int rank, int ranks);

  Index first = 0;
  Index rows = 0;
  double weight = 1;

  void fields(auto& visit) {
    visit("first", first);
    visit("rows", rows);
    visit("weight", weight);
  }
};

// Findings as one vector, so that one message carries them.
struct PackedFindings {
  // The loss and the gradients must have been multiplied by `weight` already.
  static PackedFindings pack(const Findings& findings, double weight);
  Findings unpack(const Tensors& weights) const;

  // Every rank must call it.
  void sum_over_ranks();

  // For each real weight its gradient or, if it was assigned to, its new value. Then the loss.
  Tensor numbers;
  Assignments assigned;  // This rank's own, of which only the integers are used.

  void fields(auto& visit) {
    visit("numbers", numbers);
    visit("assigned", assigned);
  }
};

double sum_over_ranks(double value);

}  // namespace orrery
