#include "pieces.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "grid.hpp"

namespace orrery::physics::identification {
namespace {

// The times at which every coordinate is measured, without long gaps.
std::vector<std::pair<double, double>> covered_times(const std::vector<SmoothCurve>& curves,
                                                     const Scales& scales) {
  std::vector<std::pair<double, double>> gaps;
  for (const SmoothCurve& curve : curves) {
    const double longest = std::max(scales.period / 2, 5 * curve.interval);
    gaps.emplace_back(-HUGE_VAL, curve.times.front());
    gaps.emplace_back(curve.times.back(), HUGE_VAL);
    for (std::size_t row = 1; row < curve.times.size(); ++row)
      if (curve.times[row] - curve.times[row - 1] > longest)
        gaps.emplace_back(curve.times[row - 1], curve.times[row]);
  }
  std::ranges::sort(gaps);
  std::vector<std::pair<double, double>> covered;
  double reached = gaps[0].second;
  for (const auto& [from, to] : gaps) {
    if (from > reached) covered.emplace_back(reached, from);
    reached = std::max(reached, to);
  }
  return covered;
}

// A machine that stands still for a period is held by a hand, or has stopped. Neither follows its equations.
void add_moving_parts(std::vector<Piece>& pieces, const Piece& whole, const std::vector<SmoothCurve>& curves,
                      const Scales& scales) {
  const Index stride = std::max<Index>(1, std::lround(scales.period / 16 / scales.step));
  const Index probes = whole.steps / stride + 1;
  Matrix positions(probes, std::ssize(curves));
  for (Index probe = 0; probe < probes; ++probe)
    for (Index i = 0; i < positions.cols(); ++i)
      positions(probe, i) =
          curves[i].at(whole.start + static_cast<double>(probe * stride) * scales.step).position;
  const Vector tolerance = 0.02 * scales.swings + 2 * scales.noise;
  constexpr Index span = 12;
  std::vector<bool> still(probes + 1);
  for (Index probe = 0; probe + span <= probes; ++probe) {
    const auto block = positions.middleRows(probe, span);
    if (((block.colwise().maxCoeff() - block.colwise().minCoeff()).transpose().array() < tolerance.array())
            .all())
      std::fill_n(still.begin() + probe, span, true);
  }
  still.back() = true;
  for (Index first = 0, probe = 0; probe <= probes; ++probe) {
    if (!still[probe]) continue;
    const Index steps = (probe == probes ? whole.steps : (probe - 1) * stride) - first * stride;
    const double duration = static_cast<double>(steps) * scales.step;
    if (duration >= std::max(scales.period / 4, 8 * scales.interval))
      pieces.push_back(
          {whole.recording, whole.start + static_cast<double>(first * stride) * scales.step, steps});
    first = probe + 1;
  }
}

// Some hundreds of periods settle a model, so longer recordings give evenly spread excerpts.
std::vector<Piece> excerpts_of(const std::vector<Piece>& pieces, const Scales& scales, Index most_steps) {
  const double share = static_cast<double>(most_steps) * scales.step / duration_of(pieces, scales);
  if (share >= 1) return pieces;
  std::vector<Piece> excerpts;
  double credit = 0;
  for (const Piece& piece : pieces) {
    for (const Stretch& part : cut({{0, piece.steps}}, most_steps / 16)) {
      if (credit >= 0) {
        excerpts.push_back(
            {piece.recording, piece.start + static_cast<double>(part.first) * scales.step, part.steps});
        credit -= static_cast<double>(part.steps);
      }
      credit += share * static_cast<double>(part.steps);
    }
  }
  return excerpts;
}

}  // namespace

double duration_of(const std::vector<Piece>& pieces, const Scales& scales) {
  double duration = 0;
  for (const Piece& piece : pieces) duration += static_cast<double>(piece.steps) * scales.step;
  return duration;
}

std::vector<Piece> choose_pieces(const Curves& curves, const Scales& scales,
                                 std::vector<std::string>& remarks) {
  std::vector<Piece> covered;
  std::vector<Piece> moving;
  for (Index recording = 0; recording < std::ssize(curves); ++recording) {
    for (const auto& [from, to] : covered_times(curves[recording], scales)) {
      covered.push_back({recording, from, static_cast<Index>((to - from) / scales.step + 1e-6)});
      add_moving_parts(moving, covered.back(), curves[recording], scales);
    }
  }
  const double all = duration_of(covered, scales);
  const double in_motion = duration_of(moving, scales);
  if (in_motion < all - scales.period / 2)
    remarks.push_back(
        fmt::format("left out {:.3g} of the {:.3g} units of time, when nothing moves", all - in_motion, all));
  const std::vector<Piece> chosen =
      excerpts_of(moving, scales, std::min<Index>(24'000, 56'000 / std::ssize(curves[0])));
  if (duration_of(chosen, scales) < in_motion)
    remarks.push_back(fmt::format("used {} excerpts, which make {:.3g} of the {:.3g} units of time",
                                  chosen.size(), duration_of(chosen, scales), in_motion));
  return chosen;
}

}  // namespace orrery::physics::identification
