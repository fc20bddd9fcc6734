#pragma once

// Scores of a classifier. Arguments have one element a case, in any shape; labels are 0 or 1, and 1 is
// positive. A score with nothing to average over, such as the precision when no case is called positive, is
// NaN.

#include <orrery/core/tensor.hpp>

namespace orrery {

struct Confusion {
  Index true_positives = 0;
  Index false_positives = 0;
  Index true_negatives = 0;
  Index false_negatives = 0;

  void add(bool predicted, bool actual);

  Index cases() const { return true_positives + false_positives + true_negatives + false_negatives; }
  double accuracy() const;
  double precision() const;
  double recall() const;
  double f1() const;
};

// A case is called positive if its probability is at least `threshold`.
Confusion confusion(const Tensor& probabilities, const Tensor& labels, double threshold = 0.5);

// The mean squared difference between probability and label.
double brier_score(const Tensor& probabilities, const Tensor& labels);

// The chance that a positive case scores above a negative one, with ties counting half.
double roc_auc(const Tensor& scores, const Tensor& labels);

// For several classes along the last axis of `scores`: the share of rows whose highest score is at their
// label.
double accuracy(const Tensor& scores, const Tensor& labels);

}  // namespace orrery
