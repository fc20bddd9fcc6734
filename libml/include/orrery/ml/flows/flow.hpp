#pragma once

#include <orrery/ml/flows/transforms.hpp>

namespace orrery::flows {

// Where one parameter can lie.
struct Support {
  enum class Kind : std::uint8_t { real, bounded, periodic };

  // Any real number. It is standardised by this rough mean and deviation.
  static Support real(double mean = 0, double deviation = 1);
  // The density is zero outside.
  static Support bounded(double low, double high);
  // An angle: the density is continuous where `high` meets `low`, and draws lie between them.
  static Support periodic(double low, double high);

  void fields(auto& visit) {
    visit("kind", kind);
    visit("centre", centre);
    visit("half_width", half_width);
  }

  Kind kind;
  double centre;
  double half_width;
};

// A share of the base distribution that is wider than the rest. Where the flow is the proposal of importance
// sampling, it costs at most that share of the efficiency, and keeps rare draws from getting huge weights.
struct Tails {
  double share = 0;
  double width = 2;

  void fields(auto& visit) {
    visit("share", share);
    visit("width", width);
  }
};

struct FlowOptions {
  // Features of what the density is conditioned on; 0 for none. They should be of order one.
  Index context = 0;
  // If positive, a residual network first reduces the context to this many features.
  Index embedding = 0;
  Index transforms = 5;
  bool autoregressive = false;
  Warp warp;
  // For the conditioners and the embedding. The flow sets its `context` and `autoregressive`.
  nn::ResidualOptions network;
  // For the embedding alone, if it is to differ.
  std::optional<nn::ResidualOptions> embedding_network;
  // Whether a `Whitening` goes first. It suits a narrow posterior whose place depends on the context.
  bool whiten = false;
  Tails tails;
};

struct Draws {
  Tensor values;    // [count, n], in float64, since the parameters may be far from zero in their own units
  Tensor log_prob;  // [count]

  void fields(auto& visit) {
    visit("values", values);
    visit("log_prob", log_prob);
  }
};

// A normalising flow: a density over n parameters, given a context, that can be both evaluated and drawn
// from.
//
// The parameters that are not periodic go through alternate `Mixing` and `Conditioned` steps to a standard
// normal. Each periodic one then goes through a `Circular` step, given all those before it, to a uniform.
//
// A context is [rows, features], or one row for all, which is then embedded and projected only once.
struct Flow {
  Flow() = default;
  Flow(std::vector<Support> parameters, const Key& key, const FlowOptions& options = {});

  // [rows], for x [rows, n].
  Tensor log_prob(const Tensor& x, const Tensor& context = {}) const;
  Tensor sample(const Key& key, Index count, const Tensor& context = {}) const;
  Draws sample_with_log_prob(const Key& key, Index count, const Tensor& context = {}) const;

  // The mean of -log_prob, for `fit`. With `batch.key`, as in training, batch norm uses and records the
  // batch's statistics.
  Tensor loss(const Tensor& x, const Tensor& context, const std::optional<Key>& training_key);

  // The map to the base distribution, with the periodic columns last and in [-1, 1), and its inverse.
  Mapped to_noise(const Tensor& x, const Tensor& context = {}, nn::TrainingPass* training = nullptr) const;
  Mapped from_noise(const Tensor& noise, const Tensor& context = {}) const;

  void fields(auto& visit) {
    visit("supports", supports);
    visit("embedding", embedding);
    visit("whitening", whitening);
    visit("mixings", mixings);
    visit("steps", steps);
    visit("circles", circles);
    visit("tails", tails);
  }

  std::vector<Support> supports;
  std::optional<nn::ResidualNet> embedding;
  std::optional<Whitening> whitening;
  std::vector<Mixing> mixings;
  std::vector<Conditioned> steps;
  std::vector<Circular> circles;
  Tails tails;
};

}  // namespace orrery::flows
