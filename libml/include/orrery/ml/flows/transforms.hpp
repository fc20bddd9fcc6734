#pragma once

// Invertible maps of [rows, n]. `forward` goes from data towards noise, and `log_det` has one number a row.

#include <orrery/ml/flows/spline.hpp>
#include <orrery/ml/nn/residual.hpp>

namespace orrery::flows {

// A fixed random permutation, then a linear layer held as its LU factors, which starts as the identity.
struct Mixing {
  Mixing() = default;
  Mixing(Index n, const Key& key, Dtype dtype);

  Mapped forward(const Tensor& x) const;
  Mapped inverse(const Tensor& y) const;

  void fields(auto& visit) {
    visit("order", order);
    visit("lower", lower);
    visit("upper", upper);
    visit("raw_diagonal", raw_diagonal);
    visit("bias", bias);
  }

  Tensor order;
  // The entries off the diagonal, row by row.
  Tensor lower;
  Tensor upper;
  Tensor raw_diagonal;
  Tensor bias;
};

// A shift, a scale and a unit triangular shear, all linear in the context. It alone can whiten a Gaussian
// whose mean and covariance depend on the context, and it starts as the identity.
struct Whitening {
  Whitening() = default;
  Whitening(Index n, Index context, Dtype dtype);

  Mapped forward(const Tensor& x, const Tensor& context) const;
  Mapped inverse(const Tensor& y, const Tensor& context) const;

  void fields(auto& visit) {
    visit("shift", shift);
    visit("scale", scale);
    visit("shear", shear);
  }

  nn::Linear shift, scale, shear;
};

// The monotonic function that a conditioner applies to each element that it moves.
struct Warp {
  // `both` is a shift and scale, then a spline.
  enum class Kind : std::uint8_t { spline, affine, both };

  Kind kind = Kind::spline;
  Index bins = 8;
  double bound = 4;
  // Whether the outputs that size the bins are divided by the root of the network's width, as in nflows. A
  // narrow network learns faster without.
  bool damped = true;

  // How many numbers the conditioner gives for each element.
  Index numbers() const { return (kind == Kind::spline ? 0 : 2) + (kind == Kind::affine ? 0 : 3 * bins - 1); }

  void fields(auto& visit) {
    visit("kind", kind);
    visit("bins", bins);
    visit("bound", bound);
    visit("damped", damped);
  }
};

// Warps columns by functions that a network chooses from other columns and the context.
//
// A coupling keeps the first `kept` columns and moves the rest, in one pass either way. An autoregressive
// transform moves each column given those before it: it is more flexible, but its inverse takes one pass a
// column.
struct Conditioned {
  Conditioned() = default;
  static Conditioned coupling(Index n, Index kept, const Warp& warp, const Key& key,
                              const nn::ResidualOptions& network);
  static Conditioned autoregressive(Index n, const Warp& warp, const Key& key, nn::ResidualOptions network);

  Mapped forward(const Tensor& x, const Tensor& context = {}, nn::TrainingPass* training = nullptr) const;
  Mapped inverse(const Tensor& y, const Tensor& context = {}) const;

  void fields(auto& visit) {
    visit("conditioner", conditioner);
    visit("warp", warp);
  }

  nn::ResidualNet conditioner;
  Warp warp;
};

// Warps one angle [rows, 1] in [-1, 1), given some features: twice a rotation, a Moebius map and a circular
// spline.
struct Circular {
  Circular() = default;
  Circular(Index features, Index bins, const Key& key, const nn::ResidualOptions& network);

  Mapped forward(const Tensor& x, const Tensor& features, const Tensor& context = {},
                 nn::TrainingPass* training = nullptr) const;
  Mapped inverse(const Tensor& y, const Tensor& features, const Tensor& context = {}) const;

  void fields(auto& visit) { visit("conditioner", conditioner); }

  nn::ResidualNet conditioner;
};

// x moved by whole turns into [-1, 1).
Tensor wrapped(const Tensor& x);

}  // namespace orrery::flows
