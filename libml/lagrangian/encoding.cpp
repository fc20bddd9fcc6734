#include <fmt/core.h>

#include <orrery/core/ops.hpp>
#include <orrery/ml/lagrangian.hpp>

namespace orrery::nn {
namespace {

// A column that never varies keeps its own units.
std::vector<double> as_scales(const Tensor& sizes) { return where(sizes > 0, sizes, 1).to_vector(); }

Tensor root_mean_square(const Tensor& x) { return sqrt(mean(square(astype(x, float64)), 0)); }

void require_columns(std::string_view what, const Tensor& x, Index coordinates) {
  if (x.rank() == 0 || x.size(-1) != coordinates) {
    throw Error(fmt::format("this model has {} coordinates, but its {} are {}", coordinates, what,
                            to_string(x.shape())));
  }
}

}  // namespace

StateEncoding::StateEncoding(Index coordinates, Index angles) : angles(angles) {
  if (angles < 0 || angles > coordinates) {
    throw InputError(fmt::format("{} of {} coordinates cannot be angles", angles, coordinates));
  }
  centres.assign(coordinates, 0);
  spreads = speeds = accelerations = std::vector<double>(coordinates, 1);
}

StateEncoding::StateEncoding(Index angles, const Tensor& q, const Tensor& v, const Tensor& a)
    : StateEncoding(q.size(-1), angles) {
  require_columns("velocities", v, coordinates());
  require_columns("accelerations", a, coordinates());
  const Tensor is_angle = arange(coordinates()) < angles;
  const Tensor centre = where(is_angle, 0, mean(astype(q, float64), 0));
  centres = centre.to_vector();
  spreads = as_scales(where(is_angle, 1, root_mean_square(q - centre)));
  speeds = as_scales(root_mean_square(v));
  accelerations = as_scales(root_mean_square(a));
}

Tensor StateEncoding::positions(const Tensor& q) const {
  require_columns("positions", q, coordinates());
  const Tensor turning = slice(q, -1, 0, angles);
  const auto for_rest = [&](const Tensor& x) { return astype(slice(x, 0, angles), q.dtype()); };
  const Tensor rest = (slice(q, -1, angles) - for_rest(tensor(centres))) * for_rest(1 / tensor(spreads));
  return concatenate({sin(turning), cos(turning), rest}, -1);
}

Tensor StateEncoding::velocities(const Tensor& v) const {
  require_columns("velocities", v, coordinates());
  return v * astype(1 / tensor(speeds), v.dtype());
}

}  // namespace orrery::nn
