#include <cmath>
#include <numbers>

#include <orrery/core/ops.hpp>
#include <orrery/ml/flows/transforms.hpp>

namespace orrery::flows {
namespace {

enum class Direction : bool { forward, inverse };

// A conditioner's outputs grow with its width, so the widths and heights of bins are damped to match.
double damping_of(const nn::ResidualNet& net) {
  return 1 / std::sqrt(static_cast<double>(net.output.weight.size(0)));
}

// Outputs of zero give equal bins, and the same slope at every inner knot.
nn::ResidualNet new_conditioner(Index inputs, Index outputs, const Key& key,
                                const nn::ResidualOptions& network) {
  nn::ResidualNet net(inputs, outputs, key, network);
  net.output.weight *= 0.1;
  return net;
}

// Bounded, so that one bad batch cannot overflow the scale.
Tensor log_scale_from(const Tensor& raw) { return 3 * tanh(raw / 3); }

Mapped apply_warp(const Conditioned& step, const Tensor& outputs, const Tensor& x, Direction direction) {
  const Warp& warp = step.warp;
  const bool forwards = direction == Direction::forward;
  const Tensor raw = reshape(outputs, x.shape().followed_by({warp.numbers()}));
  const auto affine = [&](const Tensor& value) {
    const Tensor log_scale = log_scale_from(select(raw, -1, 0));
    const Tensor shift = select(raw, -1, 1);
    return forwards ? Mapped{value * exp(log_scale) + shift, log_scale}
                    : Mapped{(value - shift) * exp(-log_scale), -log_scale};
  };
  const auto spline = [&](const Tensor& value) {
    const Spline curve = Spline::with_tails(slice(raw, -1, warp.kind == Warp::Kind::both ? 2 : 0), warp.bound,
                                            warp.damped ? damping_of(step.conditioner) : 1);
    return forwards ? curve.forward(value) : curve.inverse(value);
  };
  const bool spline_first = warp.kind == Warp::Kind::spline || (warp.kind == Warp::Kind::both && !forwards);
  Mapped moved = spline_first ? spline(x) : affine(x);
  if (warp.kind == Warp::Kind::both) moved.then(spline_first ? affine(moved.value) : spline(moved.value));
  return {moved.value, sum(moved.log_det, 1)};
}

// [rows, n, n], zero on and above the diagonal.
Tensor shear_of(const Whitening& whitening, const Tensor& context) {
  const Index n = whitening.shift.bias.size();
  return tril(reshape(whitening.shear(context), {context.size(0), n, n}), -1);
}

Mapped couple(const Conditioned& step, const Tensor& x, const Tensor& context, nn::TrainingPass* training,
              Direction direction) {
  const Index count = step.conditioner.input.weight.size(0);
  const Tensor kept = slice(x, 1, 0, count);
  const Mapped moved =
      apply_warp(step, step.conditioner(kept, context, training), slice(x, 1, count), direction);
  return {concatenate({kept, moved.value}, 1), moved.log_det};
}

// The Moebius map of the circle [-1, 1) that stretches the arc around 0 by exp(strength).
Mapped stretch(const Tensor& x, const Tensor& strength) {
  const Tensor across = exp(strength) * sin(std::numbers::pi / 2 * x);
  const Tensor along = cos(std::numbers::pi / 2 * x);
  return {2 / std::numbers::pi * atan2(across, along), strength - log(along * along + across * across)};
}

// A rotation that brings a peak to 0, a stretch that flattens it, and a spline. The first two come from one
// vector, which can wind round the circle with the context as no single number could (Rezende et al. 2020).
struct Turn {
  Tensor angle;
  Tensor strength;
  Spline spline;
};

std::vector<Turn> turns_of(const nn::ResidualNet& net, const Tensor& outputs) {
  std::vector<Turn> turns;
  for (const Tensor& raw : split(expand_dims(outputs, 1), 2, 2)) {
    // Outputs of zero must still point somewhere.
    const Tensor along = select(raw, 2, 0) + 0.1;
    const Tensor across = select(raw, 2, 1);
    turns.push_back({atan2(across, along) / std::numbers::pi, asinh(hypot(along, across)),
                     Spline::circular(slice(raw, 2, 2), 1, damping_of(net))});
  }
  return turns;
}

}  // namespace

Whitening::Whitening(Index n, Index context, Dtype dtype) {
  for (nn::Linear* layer : {&shift, &scale, &shear}) {
    const Index outputs = layer == &shear ? n * n : n;
    layer->weight = zeros({context, outputs}, dtype);
    layer->bias = zeros({outputs}, dtype);
  }
}

Mapped Whitening::forward(const Tensor& x, const Tensor& context) const {
  const Tensor log_scale = log_scale_from(scale(context));
  const Tensor centred = x - shift(context);
  const Tensor sheared = centred + vecdot(shear_of(*this, context), expand_dims(centred, 1));
  return {sheared * exp(log_scale), broadcast_to(sum(log_scale, 1), {x.size(0)})};
}

Mapped Whitening::inverse(const Tensor& y, const Tensor& context) const {
  const Tensor log_scale = log_scale_from(scale(context));
  const Tensor undo = inv(shear_of(*this, context) + eye(y.size(1), y.dtype()));
  return {vecdot(undo, expand_dims(y * exp(-log_scale), 1)) + shift(context),
          broadcast_to(-sum(log_scale, 1), {y.size(0)})};
}

Conditioned Conditioned::coupling(Index n, Index kept, const Warp& warp, const Key& key,
                                  const nn::ResidualOptions& network) {
  Conditioned step;
  step.conditioner = new_conditioner(kept, (n - kept) * warp.numbers(), key, network);
  step.warp = warp;
  return step;
}

Conditioned Conditioned::autoregressive(Index n, const Warp& warp, const Key& key,
                                        nn::ResidualOptions network) {
  network.autoregressive = true;
  Conditioned step;
  step.conditioner = new_conditioner(n, n * warp.numbers(), key, network);
  step.warp = warp;
  return step;
}

Mapped Conditioned::forward(const Tensor& x, const Tensor& context, nn::TrainingPass* training) const {
  if (!conditioner.autoregressive) return couple(*this, x, context, training, Direction::forward);
  return apply_warp(*this, conditioner(x, context, training), x, Direction::forward);
}

Mapped Conditioned::inverse(const Tensor& y, const Tensor& context) const {
  if (!conditioner.autoregressive) return couple(*this, y, context, nullptr, Direction::inverse);
  // After i passes the first i columns are right.
  Mapped found{y};
  for (Index pass = 0; pass < y.size(1); ++pass) {
    found = apply_warp(*this, conditioner(found.value, context), y, Direction::inverse);
  }
  return found;
}

Tensor wrapped(const Tensor& x) { return x - 2 * floor(0.5 * (x + 1)); }

Circular::Circular(Index features, Index bins, const Key& key, const nn::ResidualOptions& network)
    : conditioner(new_conditioner(features, 2 * (2 + 3 * bins), key, network)) {}

Mapped Circular::forward(const Tensor& x, const Tensor& features, const Tensor& context,
                         nn::TrainingPass* training) const {
  Mapped total{x, zeros_like(x)};
  for (const Turn& turn : turns_of(conditioner, conditioner(features, context, training))) {
    total.then(stretch(wrapped(total.value - turn.angle), turn.strength));
    total.then(turn.spline.forward(clip(total.value, -1, 1)));
  }
  return {total.value, flatten(total.log_det)};
}

Mapped Circular::inverse(const Tensor& y, const Tensor& features, const Tensor& context) const {
  Mapped total{y, zeros_like(y)};
  const std::vector<Turn> turns = turns_of(conditioner, conditioner(features, context));
  for (std::size_t i = turns.size(); i-- > 0;) {
    total.then(turns[i].spline.inverse(total.value));
    total.then(stretch(total.value, -turns[i].strength));
    total.value = wrapped(total.value + turns[i].angle);
  }
  return {total.value, flatten(total.log_det)};
}

}  // namespace orrery::flows
