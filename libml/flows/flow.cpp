#include <cmath>
#include <numbers>

#include <fmt/core.h>

#include <orrery/core/ops.hpp>
#include <orrery/ml/flows/flow.hpp>

#include "flows/standardise.hpp"
#include "optim/require.hpp"

namespace orrery::flows {
namespace {

Index count_reals(const Flow& flow) { return std::ssize(flow.supports) - std::ssize(flow.circles); }

Dtype dtype_of(const Flow& flow) {
  return flow.mixings.empty() ? flow.circles.at(0).conditioner.output.weight.dtype()
                              : flow.mixings[0].bias.dtype();
}

Tensor checked(const Flow& flow, const Tensor& x, const Tensor& context) {
  const bool context_fits = !context.defined() || (context.rank() == 2 && x.rank() == 2 &&
                                                   (context.size(0) == 1 || context.size(0) == x.size(0)));
  if (x.rank() != 2 || x.size(1) != std::ssize(flow.supports) || !context_fits) {
    throw Error(fmt::format(
        "Flow: it takes [rows, {}], and a context with as many rows or with one; it was given {} and {}",
        flow.supports.size(), to_string(x.shape()),
        context.defined() ? to_string(context.shape()) : "no context"));
  }
  return x;
}

Tensor embedded(const Flow& flow, const Tensor& context, nn::TrainingPass* training) {
  return flow.embedding && context.defined() ? (*flow.embedding)(context, {}, training) : context;
}

// What a periodic column is conditioned on: the reals, and the angles before it.
Tensor features_before(const Tensor& columns, Index reals, Index angle) {
  const Tensor radians = std::numbers::pi * slice(columns, 1, reals, reals + angle);
  return concatenate({slice(columns, 1, 0, reals), sin(radians), cos(radians)}, 1);
}

Tensor log_base_density(const Flow& flow, const Tensor& noise) {
  const Index reals = count_reals(flow);
  const double log_volume = 0.5 * std::log(2 * std::numbers::pi) * static_cast<double>(reals) +
                            std::numbers::ln2 * static_cast<double>(flow.circles.size());
  const Tensor narrow = -0.5 * squared_norm(slice(noise, 1, 0, reals), 1);
  const auto [share, width] = flow.tails;
  if (share == 0) return narrow - log_volume;
  const Tensor wide = narrow / (width * width) - std::log(width) * static_cast<double>(reals);
  return logaddexp(narrow + std::log1p(-share), wide + std::log(share)) - log_volume;
}

Tensor log_prob_of(const Flow& flow, const Mapped& noise) {
  return log_base_density(flow, noise.value) + noise.log_det;
}

}  // namespace

Flow::Flow(std::vector<Support> parameters, const Key& key, const FlowOptions& options)
    : supports(std::move(parameters)), tails(options.tails) {
  require_setting(tails.share >= 0 && tails.share < 1, "the share of a flow's tails", tails.share,
                  "in [0, 1)");
  require_setting(tails.width > 0, "the width of a flow's tails", tails.width, "positive");
  if (supports.empty() || options.transforms < 1 || options.warp.bins < 1 ||
      ((options.embedding > 0 || options.whiten) && options.context < 1)) {
    throw InputError(
        fmt::format("Flow: {} parameters, {} transforms and {} bins must each be at least 1, and an "
                    "embedding or whitening needs a context",
                    supports.size(), options.transforms, options.warp.bins));
  }
  const auto given = [](nn::ResidualOptions network, Index context) {
    network.context = context;
    network.autoregressive = false;
    return network;
  };
  if (options.embedding > 0)
    embedding.emplace(options.context, options.embedding, key.fold("embedding"),
                      given(options.embedding_network.value_or(options.network), 0));
  const nn::ResidualOptions network =
      given(options.network, options.embedding > 0 ? options.embedding : options.context);

  const Index angles = std::ranges::count(supports, Support::Kind::periodic, &Support::kind);
  const Index reals = std::ssize(supports) - angles;
  if (options.whiten && reals > 0) whitening.emplace(reals, network.context, network.dtype);
  for (Index i = 0; reals > 0 && i <= options.transforms; ++i) {
    mixings.emplace_back(reals, key.fold("mixing").fold(i), network.dtype);
    if (i == options.transforms) break;
    const Key own = key.fold("step").fold(i);
    const Index kept = std::min(reals - 1, (reals + i % 2) / 2);
    steps.push_back(options.autoregressive ? Conditioned::autoregressive(reals, options.warp, own, network)
                                           : Conditioned::coupling(reals, kept, options.warp, own, network));
  }
  for (Index i = 0; i < angles; ++i)
    circles.emplace_back(reals + 2 * i, options.warp.bins, key.fold("circle").fold(i), network);
}

Mapped Flow::to_noise(const Tensor& x, const Tensor& context, nn::TrainingPass* training) const {
  // In the wider dtype, since the parameters' own units may need its digits.
  const Mapped standard =
      standardise(supports, astype(checked(*this, x, context), std::max(x.dtype(), dtype_of(*this))));
  const Tensor columns = astype(standard.value, dtype_of(*this));
  const Tensor features = embedded(*this, context, training);
  const Index reals = count_reals(*this);
  Mapped total{slice(columns, 1, 0, reals), astype(standard.log_det, columns.dtype())};
  if (whitening) total.then(whitening->forward(total.value, features));
  for (std::size_t i = 0; i < mixings.size(); ++i) {
    total.then(mixings[i].forward(total.value));
    if (i < steps.size()) total.then(steps[i].forward(total.value, features, training));
  }
  for (Index i = 0; i < std::ssize(circles); ++i) {
    const Mapped angle = circles[i].forward(slice(columns, 1, reals + i, reals + i + 1),
                                            features_before(columns, reals, i), features, training);
    total.then({concatenate({total.value, angle.value}, 1), angle.log_det});
  }
  return total;
}

Mapped Flow::from_noise(const Tensor& noise, const Tensor& context) const {
  const Tensor columns = astype(checked(*this, noise, context), dtype_of(*this));
  const Tensor features = embedded(*this, context, nullptr);
  const Index reals = count_reals(*this);
  Mapped total{slice(columns, 1, 0, reals), zeros({noise.size(0)}, columns.dtype())};
  for (std::size_t i = mixings.size(); i-- > 0;) {
    if (i < steps.size()) total.then(steps[i].inverse(total.value, features));
    total.then(mixings[i].inverse(total.value));
  }
  if (whitening) total.then(whitening->inverse(total.value, features));
  for (Index i = 0; i < std::ssize(circles); ++i) {
    const Mapped angle = circles[i].inverse(slice(columns, 1, reals + i, reals + i + 1),
                                            features_before(total.value, reals, i), features);
    total.then({concatenate({total.value, angle.value}, 1), angle.log_det});
  }
  const Mapped own_units = unstandardise(supports, astype(total.value, float64));
  return {own_units.value, total.log_det + astype(own_units.log_det, columns.dtype())};
}

Tensor Flow::log_prob(const Tensor& x, const Tensor& context) const {
  return log_prob_of(*this, to_noise(x, context));
}

Tensor Flow::loss(const Tensor& x, const Tensor& context, const std::optional<Key>& training_key) {
  nn::TrainingPass pass;
  const Mapped noise = to_noise(x, context, training_key ? &pass : nullptr);
  pass.apply_to(*this);
  return -mean(log_prob_of(*this, noise));
}

Draws Flow::sample_with_log_prob(const Key& key, Index count, const Tensor& context) const {
  Tensor reals = random::normal(key.fold("reals"), {count, count_reals(*this)}, dtype_of(*this));
  if (tails.share > 0)
    reals = where(random::bernoulli(key.fold("tails"), {count, 1}, tails.share), tails.width * reals, reals);
  const Tensor noise = concatenate(
      {reals, random::uniform(key.fold("angles"), {count, std::ssize(circles)}, -1, 1, dtype_of(*this))}, 1);
  const Mapped drawn = from_noise(noise, context);
  return {drawn.value, log_base_density(*this, noise) - drawn.log_det};
}

Tensor Flow::sample(const Key& key, Index count, const Tensor& context) const {
  return sample_with_log_prob(key, count, context).values;
}

}  // namespace orrery::flows
