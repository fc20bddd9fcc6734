#include "lagrangian/rollout.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

#include <fmt/core.h>

#include <orrery/core/io/safetensors.hpp>
#include <orrery/core/span.hpp>

namespace orrery::app::lagrangian {
namespace {

// The integrator sees the packed state over its scales, so that one tolerance serves any units.
physics::AdaptiveBatch make_integrator(const Dynamics& dynamics, Index coordinates, const Tensor& scales,
                                       const RolloutOptions& options) {
  const auto slope = [=, forces = options.forces](const Tensor& t, const Tensor& y) {
    States states = unpacked(y * scales, coordinates);
    if (forces) states.set("f", forces->at(t));
    Tensors rates{states["v"], dynamics(states)};
    if (states.has("context")) rates.push_back(zeros_like(states["context"]));
    return concatenate(rates, 1) * (1 / scales);
  };
  // An angle may wind up without limit, and needs no less accuracy for it. The relative part only keeps clear
  // of rounding.
  return physics::AdaptiveBatch(slope,
                                {.absolute = options.tolerance,
                                 .relative = 1e-4 * options.tolerance,
                                 .stops = options.forces ? options.forces->times : std::vector<double>{},
                                 .most_steps = options.most_steps});
}

}  // namespace

void Motion::save(const std::filesystem::path& path) const {
  io::Archive archive{{{"states", states}, {"exits", exits}}};
  for (const auto& [row, cause] : failures) archive.metadata[std::to_string(row)] = cause;
  io::save_safetensors(path, archive);
}

Motion Motion::load(const std::filesystem::path& path) {
  const io::Archive archive = io::load_safetensors(path);
  Motion motion{{archive.tensors.at("states")}, archive.tensors.at("exits")};
  for (const auto& [row, cause] : archive.metadata) motion.failures.push_back({std::stoll(row), cause});
  return motion;
}

Rollout::Rollout(const Dynamics& dynamics, Index coordinates, Range range, const RolloutOptions& options)
    : range_(std::move(range)),
      scales_(range_.scales()),
      most_steps_(static_cast<double>(options.most_steps)),
      integrator_(make_integrator(dynamics, coordinates, scales_, options)) {}

Motion Rollout::operator()(const States& starts, std::span<const double> times,
                           const OnProgress& on_progress) const {
  const Tensor first = packed(starts);
  const Index width = first.size(1);
  std::vector<double> exits(2 * starts.rows(), NAN);
  const auto watch_range = [&](Index run, double t, std::span<const double> state) {
    if (const auto column = range_.find_outside(state)) {
      exits[2 * run] = t;
      exits[2 * run + 1] = static_cast<double>(*column);
    }
  };
  for (Index run = 0; run < starts.rows(); ++run)
    watch_range(run, times.front(), as_span<double>(first).subspan(run * width, width));

  constexpr double ticks_per_run = 200;
  std::vector<double> ticks(starts.rows());
  std::vector<double> steps(starts.rows());
  double all_ticks = 0;
  std::mutex progress_lock;
  const auto observe = [&](Index run, double t, std::span<const double> scaled) {
    if (std::isnan(exits[2 * run])) {
      std::vector<double> state(width);
      std::ranges::transform(scaled, as_span<double>(scales_), state.begin(), std::multiplies());
      watch_range(run, t, state);
    }
    // A stiff run hardly advances in time, but it does near the step at which it is given up.
    const double share =
        std::max((t - times.front()) / (times.back() - times.front()), ++steps[run] / most_steps_);
    const double reached = std::floor(ticks_per_run * share);
    if (!on_progress || reached == ticks[run]) return;
    const std::scoped_lock lock(progress_lock);
    all_ticks += reached - std::exchange(ticks[run], reached);
    on_progress(all_ticks / ticks_per_run);
  };
  Motion motion{integrator_.solve(first / scales_, times, observe)};
  if (on_progress) on_progress(static_cast<double>(starts.rows()));
  motion.states *= scales_;
  motion.exits = tensor(exits, {starts.rows(), 2});
  return motion;
}

std::vector<double> sample_times(double duration, double every) {
  std::vector<double> times;
  const auto before_the_end = static_cast<Index>(std::ceil(duration / every * (1 - 1e-12)));
  times.reserve(before_the_end + 1);
  // To 15 digits, three times 0.1 is 0.3.
  for (Index index = 0; index < before_the_end; ++index)
    times.push_back(std::stod(fmt::format("{:.15g}", static_cast<double>(index) * every)));
  times.push_back(duration);
  return times;
}

}  // namespace orrery::app::lagrangian
