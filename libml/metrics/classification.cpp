#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include <orrery/core/ops.hpp>
#include <orrery/ml/metrics.hpp>

namespace orrery {
namespace {

struct Case {
  double score;
  bool positive;
};

std::vector<Case> cases_of(std::string_view metric, const Tensor& scores, const Tensor& labels) {
  if (scores.size() != labels.size()) {
    throw Error(fmt::format("{}: there are {} scores and {} labels", metric, scores.size(), labels.size()));
  }
  const std::vector<double> values = scores.to_vector();
  const std::vector<double> classes = labels.to_vector();
  std::vector<Case> cases;
  cases.reserve(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (std::isnan(values[i]) || (classes[i] != 0 && classes[i] != 1)) {
      throw Error(fmt::format("{}: case {} has the score {} and the label {}; it needs a number, and 0 or 1",
                              metric, i, values[i], classes[i]));
    }
    cases.push_back({values[i], classes[i] == 1});
  }
  return cases;
}

double ratio(Index part, Index whole) { return static_cast<double>(part) / static_cast<double>(whole); }

}  // namespace

void Confusion::add(bool predicted, bool actual) {
  ++(predicted ? (actual ? true_positives : false_positives) : (actual ? false_negatives : true_negatives));
}

double Confusion::accuracy() const { return ratio(true_positives + true_negatives, cases()); }
double Confusion::precision() const { return ratio(true_positives, true_positives + false_positives); }
double Confusion::recall() const { return ratio(true_positives, true_positives + false_negatives); }
double Confusion::f1() const {
  return ratio(2 * true_positives, 2 * true_positives + false_positives + false_negatives);
}

Confusion confusion(const Tensor& probabilities, const Tensor& labels, double threshold) {
  Confusion counts;
  for (const Case& one : cases_of("confusion", probabilities, labels))
    counts.add(one.score >= threshold, one.positive);
  return counts;
}

double brier_score(const Tensor& probabilities, const Tensor& labels) {
  double total = 0;
  for (const Case& one : cases_of("brier_score", probabilities, labels)) {
    total += std::pow(one.score - (one.positive ? 1 : 0), 2);
  }
  return total / static_cast<double>(labels.size());
}

// The Mann-Whitney count, one group of equal scores at a time.
double roc_auc(const Tensor& scores, const Tensor& labels) {
  std::vector<Case> cases = cases_of("roc_auc", scores, labels);
  std::ranges::sort(cases, {}, &Case::score);
  Index negatives = 0;
  Index half_wins = 0;
  for (auto group = cases.begin(); group != cases.end();) {
    const auto end =
        std::find_if(group, cases.end(), [&](const Case& one) { return one.score != group->score; });
    const Index tied_positives = std::ranges::count(group, end, true, &Case::positive);
    const Index tied_negatives = end - group - tied_positives;
    half_wins += tied_positives * (2 * negatives + tied_negatives);
    negatives += tied_negatives;
    group = end;
  }
  return ratio(half_wins, 2 * negatives * (std::ssize(cases) - negatives));
}

double accuracy(const Tensor& scores, const Tensor& labels) {
  const Tensor predicted = argmax(scores, -1);
  if (scores.size(-1) < 2 || predicted.shape() != labels.shape()) {
    throw Error(
        fmt::format("accuracy: the scores are {} and the labels {}; give a score for each of two or more "
                    "classes, or use confusion",
                    to_string(scores.shape()), to_string(labels.shape())));
  }
  return mean(predicted == labels).item();
}

}  // namespace orrery
