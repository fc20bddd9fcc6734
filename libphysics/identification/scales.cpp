#include "scales.hpp"

#include <algorithm>
#include <cmath>

namespace orrery::physics::identification {
namespace {

struct Pace {
  double speed = 0;      // RMS.
  double top_speed = 0;  // Rarely passed.
  double frequency = 0;  // The RMS acceleration over the RMS speed.
};

// From central differences over `lag`, at samples spread over the recordings.
Pace pace_over(const Curves& curves, Index coordinate, double lag) {
  Index samples = 0;
  for (const auto& recording : curves) samples += std::ssize(recording[coordinate].times);
  const Index stride = samples / 1'500 + 1;
  std::vector<double> speeds;
  double first = 0;
  double second = 0;
  for (const auto& recording : curves) {
    const SmoothCurve& curve = recording[coordinate];
    const auto is_covered = [&](double time) {
      const auto next = std::ranges::lower_bound(curve.times, time);
      return time >= curve.times.front() && next != curve.times.end() && *next - time < 2 * curve.interval;
    };
    for (Index row = 0; row < std::ssize(curve.times); row += stride) {
      const double time = curve.times[row];
      if (!is_covered(time - lag) || !is_covered(time + lag)) continue;
      const double before = curve.at(time - lag).position;
      const double after = curve.at(time + lag).position;
      speeds.push_back(std::abs(after - before) / (2 * lag));
      first += speeds.back() * speeds.back();
      second += std::pow((before + after - 2 * curve.at(time).position) / (lag * lag), 2);
    }
  }
  if (first == 0) return {};
  return {std::sqrt(first / static_cast<double>(speeds.size())), quantile(speeds, 0.995),
          std::sqrt(second / first)};
}

// Noise that is not white survives the smoothing, and looks like a quick motion over short lags. So the lag
// grows until the motion has taken over and turns by half a radian.
Pace pace_of(const Curves& curves, Index coordinate, double interval) {
  Pace best;
  double least_phase = HUGE_VAL;
  for (int attempt = 0; attempt < 40; ++attempt) {
    const double lag = interval * std::pow(1.4, attempt);
    const Pace pace = pace_over(curves, coordinate, lag);
    const double phase = pace.frequency * lag;
    if (pace.speed == 0 || (phase > 0.4 && least_phase < 0.4) || phase > 2 * std::max(least_phase, 0.4))
      break;
    if (phase < std::max(least_phase, 0.4)) best = pace;
    least_phase = std::min(least_phase, phase);
  }
  return best;
}

}  // namespace

Scales Scales::of(const Curves& curves, Index angles) {
  const Index n = std::ssize(curves[0]);
  Scales scales{.swings = Vector(n), .speeds = Vector(n), .accelerations = Vector(n), .noise = Vector(n)};
  double frequency = 0;
  double step = HUGE_VAL;
  for (Index i = 0; i < n; ++i) {
    std::vector<double> intervals;
    std::vector<double> noises;
    for (const auto& recording : curves) {
      intervals.push_back(recording[i].interval);
      noises.push_back(recording[i].noise);
    }
    scales.interval = std::max(scales.interval, median(intervals));
    scales.noise[i] = median(noises);

    Pace pace = pace_of(curves, i, median(intervals));
    if (i < angles) {
      pace.frequency = std::max(pace.frequency, pace.speed);
      step = std::min(step, 0.15 / pace.top_speed);
    }
    frequency = std::max(frequency, pace.frequency);
    scales.speeds[i] = pace.speed;
    scales.swings[i] = pace.speed / pace.frequency;
    scales.accelerations[i] = pace.speed * pace.frequency;
  }
  scales.period = turn / frequency;
  const double samples_per_step = std::min(step, 0.1 / frequency) / scales.interval;
  scales.step = scales.interval *
                (samples_per_step >= 1 ? std::floor(samples_per_step) : 1 / std::ceil(1 / samples_per_step));
  return scales;
}

}  // namespace orrery::physics::identification
