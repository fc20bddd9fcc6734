#include <cmath>

#include <fmt/core.h>

#include <orrery/core/ops.hpp>
#include <orrery/ml/lagrangian.hpp>

namespace orrery::nn {
namespace {

Index state_features(const StateEncoding& states) {
  return states.position_features() + states.coordinates();
}

Index triangle_size(Index n) { return n * (n + 1) / 2; }

}  // namespace

MechanicsNetwork::MechanicsNetwork(StateEncoding states, Index inputs, Index outputs, const Key& key,
                                   const MechanicsOptions& options)
    : encoding(std::move(states)), kinetic(options.kinetic) {
  std::vector<Index> widths{inputs + options.context};
  widths.insert(widths.end(), options.hidden.begin(), options.hidden.end());
  widths.push_back(outputs);
  net = Mlp(widths, options.activation, key, {.init = options.init, .dtype = options.dtype});
}

Tensor MechanicsNetwork::converted(const Tensor& x) const {
  return astype(x, net.layers.at(0).weight.dtype());
}

Tensor MechanicsNetwork::apply(Tensors features, const Tensor& context) const {
  if (context.defined()) features.push_back(converted(context));
  return net(concatenate(features, -1));
}

// With L = (v / speed)^2 / 2 - scale V(q / spread), the acceleration is scale speed^2 / spread times V's
// slope.
double MechanicsNetwork::potential_scale() const {
  double total = 0;
  for (Index i = 0; i < encoding.coordinates(); ++i) {
    total += encoding.accelerations[i] * encoding.spreads[i] / std::pow(encoding.speeds[i], 2);
  }
  return total / static_cast<double>(encoding.coordinates());
}

Tensor MechanicsNetwork::kinetic_term(const Tensor& scaled_velocities) const {
  return 0.5 * kinetic * squared_norm(scaled_velocities, -1);
}

void MechanicsNetwork::save(ModelFile& file, const std::string& name) const {
  file.add_mlp(name + ".net", net);
  file.set(name + ".angles", std::to_string(encoding.angles));
  file.set(name + ".kinetic", fmt::format("{}", kinetic));
  file.add(name + ".scales", stack({tensor(encoding.centres), tensor(encoding.spreads),
                                    tensor(encoding.speeds), tensor(encoding.accelerations)}));
}

void MechanicsNetwork::load(const ModelFile& file, const std::string& name) {
  const Tensor& scales = file.tensor(name + ".scales");
  const double angles = file.number(name + ".angles");
  const bool sound = scales.rank() == 2 && scales.size(0) == 4 && angles >= 0 &&
                     angles <= static_cast<double>(scales.size(1)) &&
                     (all(isfinite(scales)) && all(slice(scales, 0, 1) > 0)).item<bool>();
  if (!sound) file.refuse(fmt::format("the scales or the count of angles of '{}' are damaged", name));
  net = file.read_mlp(name + ".net");
  kinetic = file.number(name + ".kinetic");
  encoding.angles = static_cast<Index>(angles);
  encoding.centres = select(scales, 0, 0).to_vector();
  encoding.spreads = select(scales, 0, 1).to_vector();
  encoding.speeds = select(scales, 0, 2).to_vector();
  encoding.accelerations = select(scales, 0, 3).to_vector();
}

StructuredLagrangian::StructuredLagrangian(const StateEncoding& states, const Key& key,
                                           const MechanicsOptions& options)
    : MechanicsNetwork(states, states.position_features(), 1 + triangle_size(states.coordinates()), key,
                       options) {}

// The outputs are V, then each column of the factor C from its diagonal down. v' C C' v is a sum of squares.
Tensor StructuredLagrangian::operator()(const Tensor& q, const Tensor& v, const Tensor& context) const {
  const Index n = encoding.coordinates();
  const Tensor outputs = apply({encoding.positions(converted(q))}, context);
  const Tensor speeds = encoding.velocities(converted(v));
  Tensor lagrangian = -potential_scale() * select(outputs, -1, 0);
  for (Index column = 0, at = 1; column < n; at += n - column++) {
    Tensor projection = squareplus(select(outputs, -1, at)) * select(speeds, -1, column);
    if (column + 1 < n)
      projection += vecdot(slice(outputs, -1, at + 1, at + n - column), slice(speeds, -1, column + 1));
    lagrangian += 0.5 * square(projection);
  }
  return lagrangian;
}

BlackBoxLagrangian::BlackBoxLagrangian(const StateEncoding& states, const Key& key,
                                       const MechanicsOptions& options)
    : MechanicsNetwork(states, state_features(states), 1, key, options) {}

Tensor BlackBoxLagrangian::operator()(const Tensor& q, const Tensor& v, const Tensor& context) const {
  const Tensor speeds = encoding.velocities(converted(v));
  const Tensor learnt = squeeze(apply({encoding.positions(converted(q)), speeds}, context), -1);
  return kinetic == 0 ? learnt : learnt + kinetic_term(speeds);
}

// The ridges start low, across the velocities alone, and near the edge of those seen.
ConvexLagrangian::ConvexLagrangian(const StateEncoding& states, const Key& key,
                                   const MechanicsOptions& options)
    : StructuredLagrangian(states, key, options) {
  const Index count = net.widths().at(1);
  const Tensor draws =
      random::normal(key.fold("directions"), {states.coordinates(), (count + 1) / 2}, options.dtype);
  const Tensor directions = slice(concatenate({draws, -draws}, 1), 1, 0, count);
  ridges.weight =
      contiguous(pad(directions / norm(directions, 0), 0, 0, states.position_features() + options.context));
  ridges.bias = -random::uniform(key.fold("offsets"), {count}, 1, 2, options.dtype);
  log_sharpness = random::uniform(key.fold("sharpness"), {count}, 0, 2, options.dtype);
  log_height = -2 - log_sharpness;
}

Tensor ConvexLagrangian::operator()(const Tensor& q, const Tensor& v, const Tensor& context) const {
  Tensors features{encoding.velocities(converted(v)), encoding.positions(converted(q))};
  if (context.defined()) features.push_back(converted(context));
  const Tensor bends = squareplus(exp(log_sharpness) * ridges(concatenate(features, -1)));
  return StructuredLagrangian::operator()(q, v, context) + vecdot(bends, exp(log_height));
}

void ConvexLagrangian::save(ModelFile& file, const std::string& name) const {
  StructuredLagrangian::save(file, name);
  file.add(name + ".ridges", std::tuple(ridges, log_sharpness, log_height));
}

void ConvexLagrangian::load(const ModelFile& file, const std::string& name) {
  StructuredLagrangian::load(file, name);
  const Tensor& first = net.layers.at(0).weight;
  const Tensor each = select(first, 0, 0);
  ridges.weight = pad(first, 0, encoding.coordinates(), 0);
  ridges.bias = each;
  std::tie(ridges, log_sharpness, log_height) = file.read(name + ".ridges", std::tuple(ridges, each, each));
}

GraphLagrangian::GraphLagrangian(const StateEncoding& site, const Key& key, const MechanicsOptions& options)
    : MechanicsNetwork(site, 3 * state_features(site), 1, key, options) {
  if (site.coordinates() != 1 || options.context != 0) {
    throw Error("GraphLagrangian: the encoding must be that of one site, with no context");
  }
}

Tensor GraphLagrangian::operator()(const Tensor& q, const Tensor& v) const {
  const Tensor speeds = encoding.velocities(expand_dims(converted(v), -1));
  const Tensor sites = concatenate({encoding.positions(expand_dims(converted(q), -1)), speeds}, -1);
  const Tensor densities = apply({roll(sites, 1, -2), sites, roll(sites, -1, -2)}, {});
  return sum(squeeze(densities, -1) + kinetic_term(speeds), -1);
}

AccelerationMlp::AccelerationMlp(const StateEncoding& states, const Key& key, const MechanicsOptions& options)
    : MechanicsNetwork(states, state_features(states), states.coordinates(), key, options) {}

Tensor AccelerationMlp::operator()(const Tensor& q, const Tensor& v, const Tensor& context) const {
  return apply({encoding.positions(converted(q)), encoding.velocities(converted(v))}, context) *
         converted(tensor(encoding.accelerations));
}

}  // namespace orrery::nn
