#pragma once

// Networks that stand for a mechanical system. The Lagrangians map q and v [rows, n] to L [rows], and
// `physics::accelerations` turns any of them into motion.

#include <orrery/ml/model_file.hpp>

namespace orrery::nn {

// How a state is shown to a network. None of it is trained.
struct StateEncoding {
  // Every coordinate as it is, except that the first `angles` enter as sines and cosines.
  explicit StateEncoding(Index coordinates = 0, Index angles = 0);
  // The same, with the scales of these states and their accelerations [rows, n].
  StateEncoding(Index angles, const Tensor& q, const Tensor& v, const Tensor& a);

  Index coordinates() const { return std::ssize(speeds); }
  Index position_features() const { return coordinates() + angles; }
  Tensor positions(const Tensor& q) const;
  Tensor velocities(const Tensor& v) const;

  void fields(auto& visit) {
    visit("angles", angles);
    visit("centres", centres);
    visit("spreads", spreads);
    visit("speeds", speeds);
    visit("accelerations", accelerations);
  }

  Index angles;
  // One for each coordinate. Angles have centre 0 and spread 1.
  std::vector<double> centres;
  std::vector<double> spreads;
  std::vector<double> speeds;
  std::vector<double> accelerations;
};

struct MechanicsOptions {
  std::vector<Index> hidden{24, 24};
  Activation activation = squareplus;
  Initialiser init = lecun_normal;
  Dtype dtype = float64;
  // For black boxes and graphs: how much of a fixed v^2 / 2 is added, so that the mass matrix starts out
  // regular.
  double kinetic = 1;
  // Further inputs that are constant along a trajectory, such as a field strength.
  Index context = 0;
};

// What the forms below share. They convert their inputs to the network's dtype.
struct MechanicsNetwork {
  void save(ModelFile& file, const std::string& name) const;
  void load(const ModelFile& file, const std::string& name);

  void fields(auto& visit) {
    visit("net", net);
    visit("encoding", encoding);
    visit("kinetic", kinetic);
  }

  Mlp net;
  StateEncoding encoding;
  double kinetic = 0;

 protected:
  MechanicsNetwork() = default;
  MechanicsNetwork(StateEncoding states, Index inputs, Index outputs, const Key& key,
                   const MechanicsOptions& options);

  Tensor converted(const Tensor& x) const;
  // The network on these features, and on the context [rows, k] if there is one.
  Tensor apply(Tensors features, const Tensor& context) const;
  // Times the network's output, it makes forces of the size of the accelerations seen.
  double potential_scale() const;
  Tensor kinetic_term(const Tensor& scaled_velocities) const;
};

// L = v' M(q) v / 2 - V(q), where the network gives V and the Cholesky factor of M, which is therefore
// positive definite. Being exactly quadratic in v, it holds at speeds that it never saw (Lutter et al. 2019).
struct StructuredLagrangian : MechanicsNetwork {
  StructuredLagrangian() = default;
  StructuredLagrangian(const StateEncoding& states, const Key& key, const MechanicsOptions& options = {});

  Tensor operator()(const Tensor& q, const Tensor& v, const Tensor& context = {}) const;
};

// Any function of q and v (Cranmer et al. 2020).
struct BlackBoxLagrangian : MechanicsNetwork {
  BlackBoxLagrangian() = default;
  BlackBoxLagrangian(const StateEncoding& states, const Key& key, const MechanicsOptions& options = {});

  Tensor operator()(const Tensor& q, const Tensor& v, const Tensor& context = {}) const;
};

// A structured Lagrangian plus convex ridges, for motion that is not quadratic in v, such as near the speed
// of light. Unlike a black box's, its mass matrix is positive definite whatever the weights, so training
// never meets a pole in the accelerations.
struct ConvexLagrangian : StructuredLagrangian {
  ConvexLagrangian() = default;
  // There are as many ridges as units in the first hidden layer.
  ConvexLagrangian(const StateEncoding& states, const Key& key, const MechanicsOptions& options = {});

  Tensor operator()(const Tensor& q, const Tensor& v, const Tensor& context = {}) const;

  void save(ModelFile& file, const std::string& name) const;
  void load(const ModelFile& file, const std::string& name);

  void fields(auto& visit) {
    StructuredLagrangian::fields(visit);
    visit("ridges", ridges);
    visit("log_sharpness", log_sharpness);
    visit("log_height", log_height);
  }

  // Each output z adds height x squareplus(sharpness x z) to L.
  Linear ridges;
  Tensor log_sharpness;
  Tensor log_height;
};

// A field on a ring of any number of sites: the sum of one network of each site and its two neighbours
// (Cranmer et al. 2020). `site` encodes one coordinate.
struct GraphLagrangian : MechanicsNetwork {
  // For `physics::Coupling`.
  static constexpr Index reach = 2;

  GraphLagrangian() = default;
  GraphLagrangian(const StateEncoding& site, const Key& key, const MechanicsOptions& options = {});

  Tensor operator()(const Tensor& q, const Tensor& v) const;
};

// The baseline, with no Lagrangian: accelerations [rows, n] straight from the state.
struct AccelerationMlp : MechanicsNetwork {
  AccelerationMlp() = default;
  AccelerationMlp(const StateEncoding& states, const Key& key, const MechanicsOptions& options = {});

  Tensor operator()(const Tensor& q, const Tensor& v, const Tensor& context = {}) const;
};

}  // namespace orrery::nn
