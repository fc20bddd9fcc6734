#pragma once

// The dynamics of a real mechanism, as `identify` and `orrery lagrangian fit` learn them:
//
//   d/dt dL/dv - dL/dq + friction(q, v) = forces x drive,    L = v' M(q) v / 2 - V(q)
//
// States, accelerations and forces are float64 [rows, n], in the convention and units of the recordings.
// Everything can be compiled and differentiated.

#include <filesystem>
#include <optional>

#include <orrery/core/io/safetensors.hpp>

namespace orrery::physics {

// M and V as a weighted sum of T terms in x = q - centres. A term is cos(x . wave + phase), times some linear
// factors, less its level.
struct Series {
  // [rows, T], before the weights.
  Tensor terms(const Tensor& x) const;

  void fields(auto& visit) {
    visit("waves", waves);
    visit("phases", phases);
    visit("factors", factors);
    visit("levels", levels);
    visit("targets", targets);
    visit("weights", weights);
  }

  Tensor waves;     // [n, T]
  Tensor phases;    // [T]
  Tensors factors;  // Each [n + 1, T], with the constants last.
  Tensor levels;    // [T]
  Tensor targets;   // [T, n n + 1]: what each term adds to the elements of M, and then to V.
  Tensor weights;   // [T]
};

// Friction on each of C channels, whose speeds are u = v x channels. No coefficient is negative, so it only
// ever removes energy.
struct Friction {
  // viscous u + dry tanh(u / softness) + quadratic u |u|, all [rows, C].
  Tensor resistance(const Tensor& u) const;

  void fields(auto& visit) {
    visit("channels", channels);
    visit("viscous", viscous);
    visit("dry", dry);
    visit("softness", softness);
    visit("quadratic", quadratic);
    visit("drag", drag);
  }

  Tensor channels;  // [n, C]
  Tensor viscous, dry, softness, quadratic;
  // [1]: a further force drag x M v, as of a fluid that slows every mass alike.
  Tensor drag;
};

// Two small networks for what the series and the friction miss. Whatever their weights, M stays positive and
// friction a loss; their units saturate, so far from the data they add no force that grows.
struct Correction {
  struct Network {
    Tensor operator()(const Tensor& inputs) const;

    void fields(auto& visit) {
      visit("centres", centres);
      visit("scales", scales);
      visit("hidden", hidden);
      visit("bias", bias);
      visit("output", output);
    }

    Tensor centres, scales;  // Of the inputs.
    Tensor hidden, bias, output;
  };

  // The sines and then the cosines of the first `angles` columns of x, and the other columns as they are.
  static Tensor encode(const Tensor& x, Index angles);

  void fields(auto& visit) {
    visit("shape", shape);
    visit("friction", friction);
  }

  // From the encoded x to a matrix N and a term of V. M becomes (I + N)' M (I + N).
  Network shape;
  // From the encoded x, and v, to the logarithm of a factor on each channel's friction.
  Network friction;
};

// Near a state, d(q, v)/dt = rates + state x (change in q and v) + input x (change in the forces).
struct Linearisation {
  void fields(auto& visit) {
    visit("rates", rates);
    visit("state", state);
    visit("input", input);
  }

  Tensor rates;  // [rows, 2 n]
  Tensor state;  // [rows, 2 n, 2 n]
  Tensor input;  // [rows, 2 n, n]
};

struct Machine {
  // A bad file is an InputError that names it.
  static Machine load(const std::filesystem::path& path);
  void save(const std::filesystem::path& path) const;
  // The same, for a caller that keeps metadata of its own in the file.
  static bool is_in(const io::Archive& archive);
  static Machine from_archive(const io::Archive& archive, std::string_view name);
  io::Archive to_archive() const;

  Index coordinates() const { return centres.size(); }

  // NaN where M is not positive definite, as may happen far from the recordings. Forces are an Error unless
  // the machine `knows_forces`.
  Tensor accelerations(const Tensor& q, const Tensor& v, const Tensor& forces = {}) const;
  // The forces that cause the accelerations a.
  Tensor inverse_dynamics(const Tensor& q, const Tensor& v, const Tensor& a) const;
  // [rows, n, n]
  Tensor mass_matrix(const Tensor& q) const;
  Linearisation linearise(const Tensor& q, const Tensor& v, const Tensor& forces = {}) const;

  // [rows]
  Tensor potential(const Tensor& q) const;
  Tensor energy(const Tensor& q, const Tensor& v) const;
  // The terms of the equation above. `imbalance` is its left side less its right.
  Tensor friction_forces(const Tensor& q, const Tensor& v) const;
  Tensor generalised_forces(const Tensor& forces) const;
  Tensor imbalance(const Tensor& q, const Tensor& v, const Tensor& a, const Tensor& forces = {}) const;

  void fields(auto& visit) {
    visit("angles", angles);
    visit("units", units);
    visit("centres", centres);
    visit("series", series);
    visit("friction", friction);
    visit("correction", correction);
    visit("drive", drive);
    visit("knows_forces", knows_forces);
    visit("driven", driven);
    visit("low", low);
    visit("high", high);
  }

  Index angles = 0;  // They come first.
  // [n]: pi / 180 for an angle in degrees, and otherwise 1. The parts below see q and v times this.
  Tensor units;
  Tensor centres;  // [n]
  Series series;
  Friction friction;
  std::optional<Correction> correction;
  // [n, n]. The identity, unless a motor's sign or gain differs, or it acts between two absolute angles.
  Tensor drive;
  // Free motion does not show how heavy a machine is. Without recorded forces, the mass matrix, energies and
  // inverse dynamics therefore share an unknown factor.
  bool knows_forces = false;

  // What the recordings covered: which forces [n] they had, and the least and greatest q and v [2 n].
  Tensor driven;
  Tensor low, high;
};

}  // namespace orrery::physics
