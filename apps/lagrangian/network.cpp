#include "lagrangian/network.hpp"

#include <algorithm>

#include <fmt/core.h>

#include <orrery/core/ops.hpp>
#include <orrery/physics/euler_lagrange.hpp>

namespace orrery::app::lagrangian {
namespace {

Tensor context_of(const States& states) { return states.has("context") ? states["context"] : Tensor(); }

// A value of the variant's alternative with this index.
template <class Variant, std::size_t index = 0, class... Arguments>
Variant make_alternative(Form form, const Arguments&... arguments) {
  if constexpr (index + 1 < std::variant_size_v<Variant>) {
    if (static_cast<std::size_t>(form) != index)
      return make_alternative<Variant, index + 1>(form, arguments...);
  }
  return Variant(std::in_place_index<index>, arguments...);
}

}  // namespace

const Names& form_names() {
  static const Names names{"structured", "black-box", "convex", "graph", "baseline"};
  return names;
}

const std::string& name_of(Form form) { return form_names()[static_cast<std::size_t>(form)]; }

Form form_named(std::string_view name) {
  const auto found = std::ranges::find(form_names(), name);
  if (found == form_names().end()) throw InputError(fmt::format("there is no form of network \"{}\"", name));
  return static_cast<Form>(found - form_names().begin());
}

Network::Network(Form form, const nn::StateEncoding& encoding, const Key& key, nn::MechanicsOptions options,
                 double force_scale)
    : force_scale(force_scale) {
  // The baseline knows no mechanics, so forces are just more inputs.
  if (form == Form::baseline && force_scale != 0) options.context += encoding.coordinates();
  network_ = make_alternative<decltype(network_)>(form, encoding, key, options);
}

const nn::MechanicsNetwork& Network::parts() const {
  return *std::visit([](const nn::MechanicsNetwork& network) { return &network; }, network_);
}

Tensor Network::lagrangian(const States& states) const {
  const Tensor& q = states["q"];
  const Tensor& v = states["v"];
  if (form() == Form::graph) return std::get<nn::GraphLagrangian>(network_)(q, v);
  if (form() == Form::black_box) return std::get<nn::BlackBoxLagrangian>(network_)(q, v, context_of(states));
  if (form() == Form::convex) return std::get<nn::ConvexLagrangian>(network_)(q, v, context_of(states));
  return std::get<nn::StructuredLagrangian>(network_)(q, v, context_of(states));
}

Tensor Network::accelerations(const States& states) const {
  const Dtype dtype = parts().net.layers.at(0).weight.dtype();
  const Tensor q = astype(states["q"], dtype);
  const Tensor v = astype(states["v"], dtype);
  const Tensor forces = states.has("f") ? force_scale * states["f"] : Tensor();
  if (form() == Form::baseline) {
    Tensors inputs = tensors_of(context_of(states));
    if (force_scale != 0) inputs.push_back(forces.defined() ? forces : zeros_like(q));
    return std::get<nn::AccelerationMlp>(network_)(q, v, inputs.empty() ? Tensor() : concatenate(inputs, 1));
  }
  const auto at = [&](const Tensor& moved_q, const Tensor& moved_v) {
    States moved = states;
    moved.set("q", moved_q);
    moved.set("v", moved_v);
    return lagrangian(moved);
  };
  return physics::accelerations(at, q, v, forces,
                                {.reach = form() == Form::graph ? nn::GraphLagrangian::reach : -1});
}

void Network::save(ModelFile& file) const {
  file.set("form", name_of(form()));
  file.set("force_scale", fmt::format("{}", force_scale));
  std::visit([&](const auto& network) { network.save(file, "network"); }, network_);
}

Network Network::load(const ModelFile& file) {
  if (std::ranges::count(form_names(), file.text("form")) == 0) file.refuse("its form of network is unknown");
  Network network;
  network.network_ = make_alternative<decltype(network_)>(form_named(file.text("form")));
  std::visit([&](auto& parts) { parts.load(file, "network"); }, network.network_);
  network.force_scale = file.number("force_scale");
  return network;
}

}  // namespace orrery::app::lagrangian
