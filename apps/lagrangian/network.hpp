#pragma once

#include <variant>

#include <orrery/ml/lagrangian.hpp>

#include "lagrangian/states.hpp"

namespace orrery::app::lagrangian {

enum class Form : std::uint8_t { structured, black_box, convex, graph, baseline };

const Names& form_names();
const std::string& name_of(Form form);
Form form_named(std::string_view name);

// Any of the forms of network, behind one interface.
class Network {
 public:
  Network() = default;
  // `options.context` counts the context's columns alone.
  Network(Form form, const nn::StateEncoding& encoding, const Key& key, nn::MechanicsOptions options,
          double force_scale);

  Form form() const { return static_cast<Form>(network_.index()); }
  const nn::MechanicsNetwork& parts() const;

  // Throws a RowError where the mass matrix is singular.
  Tensor accelerations(const States& states) const;
  // For every form but the baseline.
  Tensor lagrangian(const States& states) const;

  void save(ModelFile& file) const;
  static Network load(const ModelFile& file);

  void fields(auto& visit) {
    std::visit([&](auto& network) { network.fields(visit); }, network_);
    visit("force_scale", force_scale);
  }

  // The network's L, and so its unit of force, is this many times the data's. Every multiple of L moves alike
  // without forces, so this is 0, for unknown, unless the data had forces or values of L.
  double force_scale = 0;

 private:
  std::variant<nn::StructuredLagrangian, nn::BlackBoxLagrangian, nn::ConvexLagrangian, nn::GraphLagrangian,
               nn::AccelerationMlp>
      network_;
};

}  // namespace orrery::app::lagrangian
