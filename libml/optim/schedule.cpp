#include <cmath>
#include <numbers>

#include <orrery/core/ops.hpp>
#include <orrery/ml/schedule.hpp>

#include "optim/require.hpp"

namespace orrery {
namespace {

void require_rate(double rate) {
  require_setting(rate >= 0 && std::isfinite(rate), "the learning rate", rate, "finite and not negative");
}

Tensor share_done(const Tensor& step, Index steps) { return minimum(step / std::max<Index>(1, steps), 1); }

Tensor along_cosine(double start, double end, const Tensor& share) {
  return end + (start - end) * 0.5 * (1 + cos(std::numbers::pi * share));
}

}  // namespace

Schedule::Schedule(double rate)
    : description(fmt::format("{}", rate)), at([rate](const Tensor&, Index) { return scalar(rate); }) {
  require_rate(rate);
}

Schedule cosine_decay(double start, double end) {
  require_rate(start);
  require_rate(end);
  return {fmt::format("cosine_decay({}, {})", start, end),
          [=](const Tensor& step, Index steps) { return along_cosine(start, end, share_done(step, steps)); }};
}

Schedule exponential_decay(double start, double end) {
  require_rate(start);
  require_rate(end);
  require_setting(std::min(start, end) > 0, "exponential_decay's lower rate", std::min(start, end),
                  "positive");
  return {fmt::format("exponential_decay({}, {})", start, end),
          [=](const Tensor& step, Index steps) { return start * pow(end / start, share_done(step, steps)); }};
}

Schedule step_decay(double start, double factor, Index every) {
  require_rate(start);
  require_setting(factor > 0, "step_decay's factor", factor, "positive");
  require_setting(every > 0, "step_decay's interval", every, "positive");
  return {fmt::format("step_decay({}, {}, {})", start, factor, every),
          [=](const Tensor& step, Index) { return start * pow(factor, floor(step / every)); }};
}

Schedule one_cycle(double peak, double rise) {
  require_rate(peak);
  require_setting(rise > 0 && rise < 1, "one_cycle's rise", rise, "between 0 and 1");
  return {fmt::format("one_cycle({}, {})", peak, rise), [=](const Tensor& step, Index steps) {
            const Tensor share = share_done(step, steps);
            return where(share < rise, along_cosine(peak / 25, peak, share / rise),
                         along_cosine(peak, peak / 25e4, (share - rise) / (1 - rise)));
          }};
}

Schedule trapezoid(double peak, double rise, double fall) {
  require_rate(peak);
  require_setting(rise > 0 && fall > 0 && rise + fall <= 1, "the trapezoid's rise and fall", rise + fall,
                  "positive, and at most 1 together");
  return {fmt::format("trapezoid({}, {}, {})", peak, rise, fall), [=](const Tensor& step, Index steps) {
            return peak *
                   minimum(minimum(share_done(step + 1, steps) / rise, (1 - share_done(step, steps)) / fall),
                           1);
          }};
}

Schedule with_warmup(Index steps, const Schedule& schedule) {
  return {fmt::format("with_warmup({}, {})", steps, schedule.description),
          [=](const Tensor& step, Index total) {
            return share_done(step + 1, steps) * schedule.at(step, total);
          }};
}

}  // namespace orrery
