#pragma once

#include <orrery/ml/flows/flow.hpp>
#include <orrery/ml/optimisers.hpp>

#include "common/json.hpp"
#include "common/options.hpp"

namespace orrery::app::gw {

// How a flow is built and trained.
struct Recipe {
  // The small flow, which reads the data's peak in a template bank.
  static Recipe orrery(const std::string& preset);
  // Green & Gair's, which reads the strain's coefficients in a basis. Only its preset "paper" has their
  // sizes.
  static Recipe paper(const std::string& preset);
  static Recipe from_json(const Json& json);

  bool is_paper = false;
  // Of the paper's training set. The basis is built from `basis_draws` sources, and then cut to `vectors`.
  Index waveforms = 1000;
  Index basis_draws = 100;
  Index basis = 1;
  Index vectors = 1;

  Index transforms = 0;
  Index blocks = 0;
  Index hidden = 0;
  Index bins = 8;
  Index batch = 512;
  double rate = 0;
  // Training ends at the first of these that is set.
  std::optional<Index> epochs;
  std::optional<double> minutes;

  flows::FlowOptions flow_options(Index context) const;
  Optimiser optimiser() const;
  Json set_sizes() const;  // Of the paper's training set.
  Recipe with_set_sizes(const Json& json) const;
  Json to_json() const;
};

// Options that change a recipe.
class RecipeOptions {
 public:
  void declare_set_sizes(Options& options);
  void declare_training(Options& options);

  bool has_set_sizes() const;
  Recipe over(Recipe recipe) const;

 private:
  void declare(Options& options, std::size_t first, std::size_t end);

  std::array<std::optional<Index>, 9> sizes_;
  std::optional<double> rate_, minutes_;
  std::optional<Index> epochs_;
};

inline constexpr Options::Range minutes_range{0.05, 1e6};

}  // namespace orrery::app::gw
