#pragma once

#include <cmath>

#include <orrery/core/ops.hpp>

namespace orrery::physics {

// Coordinates and their velocities.
template <class Vector>
struct Phase {
  Vector q;
  Vector v;

  friend Phase operator+(const Phase& a, const Phase& b) { return {a.q + b.q, a.v + b.v}; }
  friend Phase operator-(const Phase& a, const Phase& b) { return {a.q - b.q, a.v - b.v}; }
  template <class Factor>
  friend Phase operator*(const Factor& factor, const Phase& a) {
    return {factor * a.q, factor * a.v};
  }

  void fields(auto& visit) {
    visit("q", q);
    visit("v", v);
  }
};

// The slope of a `Phase`, from `acceleration(t, q, v)`.
template <class Acceleration>
auto first_order(Acceleration acceleration) {
  return [=]<class Vector>(const auto& t, const Phase<Vector>& at) {
    return Phase<Vector>{at.v, acceleration(t, at.q, at.v)};
  };
}

// Unlike std::max, it keeps a NaN.
inline double larger(double a, double b) { return a > b || std::isnan(a) ? a : b; }

// The largest absolute value in a state, without its derivatives.
template <class State>
double magnitude(const State& x) {
  if constexpr (std::same_as<State, Tensor>) {
    return max(abs(x)).item();
  } else if constexpr (std::is_arithmetic_v<State>) {
    return std::abs(x);
  } else if constexpr (requires { x.q; }) {
    return larger(magnitude(x.q), magnitude(x.v));
  } else if constexpr (requires { x.a; }) {  // A ceres::Jet.
    return magnitude(x.a);
  } else {
    double largest = 0;
    for (const auto& element : x) largest = larger(largest, magnitude(element));
    return largest;
  }
}

}  // namespace orrery::physics
