#pragma once

// Operands broadcast, and the result takes the later dtype in bool < int32 < int64 < float32 < float64.
// Functions of reals turn integers into float64. IEEE rules hold, and a NaN propagates through every op.

#include <orrery/core/tensor.hpp>

namespace orrery {

// A tensor or a plain number, as an argument. A number takes the dtype of the tensors beside it, so `0.5 * x`
// stays float32 if x is; only a real number beside integers makes float64.
class Term {
 public:
  Term(const Tensor& value) : tensor_(&value) {}
  template <std::floating_point T>
  Term(T value) : real_(static_cast<double>(value)), kind_(float64) {}
  template <std::integral T>
  Term(T value)
      : real_(static_cast<double>(value)),
        integer_(static_cast<std::int64_t>(value)),
        kind_(std::same_as<T, bool> ? boolean : int64) {}

  bool is_number() const { return tensor_ == nullptr; }
  double number() const { return real_; }
  Dtype dtype() const { return is_number() ? kind_ : tensor_->dtype(); }
  Tensor as(Dtype dtype) const;

 private:
  const Tensor* tensor_ = nullptr;
  double real_ = 0;
  std::int64_t integer_ = 0;
  Dtype kind_ = float64;
};

// A real that does not fit an integer dtype becomes its lowest value.
Tensor astype(const Tensor& x, Dtype dtype);

Tensor operator+(const Term& a, const Term& b);
Tensor operator-(const Term& a, const Term& b);
Tensor operator*(const Term& a, const Term& b);
Tensor operator/(const Term& a, const Term& b);
Tensor operator-(const Tensor& x);

// These rebind `a`. Other handles to its old value are unaffected.
inline Tensor& operator+=(Tensor& a, const Term& b) { return a = a + b; }
inline Tensor& operator-=(Tensor& a, const Term& b) { return a = a - b; }
inline Tensor& operator*=(Tensor& a, const Term& b) { return a = a * b; }
inline Tensor& operator/=(Tensor& a, const Term& b) { return a = a / b; }

// Has the sign of b.
Tensor mod(const Term& a, const Term& b);

// Real, even for integers. pow(x, 0) has slope 0 everywhere, and pow(0, b) has slope 0 in b.
Tensor pow(const Term& x, const Term& exponent);
Tensor square(const Tensor& x);
Tensor sqrt(const Tensor& x);
Tensor reciprocal(const Tensor& x);
// Does not overflow, and has slope 0 at the origin.
Tensor hypot(const Term& x, const Term& y);

// abs has slope 0 at 0. The others have slope 0 everywhere; `round` takes halves to even.
Tensor abs(const Tensor& x);
Tensor sign(const Tensor& x);
Tensor floor(const Tensor& x);
Tensor ceil(const Tensor& x);
Tensor round(const Tensor& x);

Tensor exp(const Tensor& x);
Tensor exp2(const Tensor& x);
Tensor expm1(const Tensor& x);
Tensor log(const Tensor& x);
Tensor log2(const Tensor& x);
Tensor log10(const Tensor& x);
Tensor log1p(const Tensor& x);
Tensor logaddexp(const Term& a, const Term& b);

Tensor sin(const Tensor& x);
Tensor cos(const Tensor& x);
Tensor tan(const Tensor& x);
Tensor asin(const Tensor& x);
Tensor acos(const Tensor& x);
Tensor atan(const Tensor& x);
Tensor atan2(const Term& y, const Term& x);
Tensor sinh(const Tensor& x);
Tensor cosh(const Tensor& x);
Tensor tanh(const Tensor& x);
Tensor asinh(const Tensor& x);
Tensor acosh(const Tensor& x);
Tensor atanh(const Tensor& x);

Tensor erf(const Tensor& x);
Tensor erfc(const Tensor& x);
// log |gamma(x)|, its derivative, and that one's derivative of any order.
Tensor lgamma(const Tensor& x);
Tensor digamma(const Tensor& x);
Tensor polygamma(int order, const Tensor& x);

// relu has slope 0 at 0. The derivatives of sigmoid and softplus keep their relative accuracy in both tails.
Tensor relu(const Tensor& x);
Tensor sigmoid(const Tensor& x);
Tensor softplus(const Tensor& x);

// At a tie each side gets half the slope.
Tensor maximum(const Term& a, const Term& b);
Tensor minimum(const Term& a, const Term& b);
// x keeps slope 1 at the bounds.
Tensor clip(const Tensor& x, const Term& low, const Term& high);

// Both branches are computed. A NaN slope in the one not taken still reaches a reverse derivative, as 0 times
// NaN, so guard that branch's input with another `where`.
Tensor where(const Tensor& condition, const Term& if_true, const Term& if_false);

Tensor operator<(const Term& a, const Term& b);
Tensor operator<=(const Term& a, const Term& b);
Tensor operator>(const Term& a, const Term& b);
Tensor operator>=(const Term& a, const Term& b);
Tensor operator==(const Term& a, const Term& b);
Tensor operator!=(const Term& a, const Term& b);

// On bools.
Tensor operator&&(const Tensor& a, const Tensor& b);
Tensor operator||(const Tensor& a, const Tensor& b);
Tensor operator!(const Tensor& x);

Tensor isnan(const Tensor& x);
Tensor isinf(const Tensor& x);
Tensor isfinite(const Tensor& x);

}  // namespace orrery
