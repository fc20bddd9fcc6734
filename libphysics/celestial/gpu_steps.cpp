// The fixed and the adaptive steps on a GPU, with one orbit to a thread. Threads of a warp wait for each
// other, so the orbits are followed in ever longer stretches, and those that have ended are dropped in
// between. An orbit is handed back exactly, so the stretches change nothing.

#include <cmath>

#include <fmt/core.h>

#include <orrery/core/cuda.hpp>
#include <orrery/core/span.hpp>

#include "ensemble.hpp"
#include "lone_orbits.hpp"

namespace orrery::physics {
namespace {

constexpr std::string_view stepping_source =
#include "stepping.inc"
    ;

struct Owner {
  Trial* trial;
  Orbit* orbit;
};

template <class Real, int dimensions, class From, int given>
Body<Real, dimensions> converted(const Body<From, given>& body) {
  Body<Real, dimensions> result{};
  for (int axis = 0; axis < std::min(dimensions, given); ++axis) {
    result.position[axis] = static_cast<Real>(body.position[axis]);
    result.velocity[axis] = static_cast<Real>(body.velocity[axis]);
  }
  return result;
}

// From float64, in which 1 - e keeps its digits.
template <class Real>
Binary<Real> binary_of(const Trial& trial) {
  Binary<Real> binary(static_cast<Real>(trial.e), static_cast<Real>(trial.mu));
  binary.minor_axis = static_cast<Real>(Binary(trial.e, trial.mu).minor_axis);
  return binary;
}

// Structures travel as rows of int32.
template <class Record, class Make>
Tensor records(std::size_t count, Make make) {
  static_assert(std::is_trivially_copyable_v<Record> && sizeof(Record) % 4 == 0);
  const BlankTensor rows = blank_tensor({static_cast<Index>(count), sizeof(Record) / 4}, int32);
  tbb::parallel_for(std::size_t{0}, count,
                    [&](std::size_t i) { new (&rows.bytes[i * sizeof(Record)]) Record(make(i)); });
  return rows.tensor;
}

template <class Real, int dimensions>
class FixedSteps {
 public:
  using Record = DistantOrbit<Real, dimensions>;
  static constexpr std::string_view record_name = "DistantOrbit";
  static constexpr std::string_view arguments =
      "counts[0], reinterpret_cast<const ClockStage<Real>*>(clock), counts[1]";

  explicit FixedSteps(int steps) : steps_(steps) {}

  // In periods. Most orbits that are lost go within the first.
  Tensor counts(int stretch) const { return tensor({stretch == 0 ? 128 : 16'384, steps_}); }

  Tensor clock() const {
    return records<ClockStage<Real>>(
        static_cast<std::size_t>(steps_) * splitting::stages, [&](std::size_t index) {
          const int stage = static_cast<int>(index % splitting::stages);
          const std::size_t step = index / splitting::stages;
          const double angle = splitting::drift(stage) * full_turn / steps_;
          const double end = (static_cast<double>(step) + splitting::drift_end(stage)) * full_turn / steps_;
          return ClockStage<Real>{static_cast<Real>(angle),
                                  static_cast<Real>(std::sin(end) - std::sin(end - angle)),
                                  {static_cast<Real>(std::sin(end)), static_cast<Real>(std::cos(end))},
                                  static_cast<Real>(splitting::joined_kick(stage) * full_turn / steps_)};
        });
  }

  Record start(const Trial& trial, const Orbit& orbit) const {
    return {converted<Real, dimensions>(with_opening_kick(orbit.body, trial, 1)), binary_of<Real>(trial),
            static_cast<Real>(std::pow(trial.plan.close_radius, 2)), static_cast<int>(trial.plan.periods),
            Fate::open};
  }

  void settle(const Record& record, Trial& trial, Orbit& orbit) const {
    if (record.fate == Fate::lost) return trial.lose(orbit);
    orbit = {with_opening_kick(converted<double, 3>(record.body), trial, -1),
             record.fate == Fate::survived ? Status::survived : Status::close,
             trial.plan.periods - record.periods_left};
  }

 private:
  int steps_;
};

template <class Real, int dimensions>
struct AdaptiveSteps {
  using Record = CloseOrbit<Real, dimensions>;
  static constexpr std::string_view record_name = "CloseOrbit";
  static constexpr std::string_view arguments = "counts[0]";

  // In steps.
  static Tensor counts(int stretch) { return tensor({512 << 2 * std::min(stretch, 4)}); }
  static Tensor clock() { return blank_tensor({0}, int32).tensor; }

  static Record start(const Trial& trial, const Orbit& orbit) {
    return {{.body = converted<Real, dimensions>(orbit.body),
             .binary = binary_of<Real>(trial),
             .longest_step = static_cast<Real>(full_turn / trial.plan.adaptive_steps),
             .periods_left = static_cast<Real>(trial.plan.periods - orbit.period),
             .now = {static_cast<Real>(std::sin(orbit.anomaly)), static_cast<Real>(std::cos(orbit.anomaly))},
             .angle = static_cast<Real>(orbit.anomaly)},
            Fate::open};
  }

  static void settle(const Record& record, Trial& trial, Orbit& orbit) {
    const auto& [walker, fate] = record;
    const Body<double, 3> body = converted<double, 3>(walker.body);
    if (fate == Fate::survived) {
      orbit = {body, Status::survived, trial.plan.periods};
    } else if (fate == Fate::too_close && math::is_float32<Real>) {
      orbit = paused(body, trial, walker.periods_left, walker.angle, {walker.now.sine, walker.now.cosine});
    } else {
      trial.lose(orbit);
    }
  }
};

template <template <class, int> class Method, class Real, int dimensions>
void follow(JobQueue& queue, const Method<Real, dimensions>& method) {
  using Record = typename Method<Real, dimensions>::Record;
  std::vector<Owner> owners;
  for (Job job = queue.take(); job.trial != nullptr; job = queue.take()) {
    for (Orbit& orbit : job.orbits) owners.push_back({job.trial, &orbit});
  }
  if (owners.empty()) return;

  const cuda::Kernel advance{fmt::format(R"({}
void run(std::int64_t i, const int* before, const int* counts, const int* clock, int* after) {{
  using namespace orrery::physics;
  using Real = {};
  using Record = {}<Real, {}>;
  static_assert(sizeof(Record) == {});
  Record record = reinterpret_cast<const Record*>(before)[i];
  record.advance({});
  reinterpret_cast<Record*>(after)[i] = record;
}})",
                                         stepping_source, math::is_float32<Real> ? "float" : "double",
                                         method.record_name, dimensions, sizeof(Record), method.arguments)};
  const Tensor clock = to(method.clock(), Device::cuda);
  Tensor open = records<Record>(
      owners.size(), [&](std::size_t i) { return method.start(*owners[i].trial, *owners[i].orbit); });
  for (int stretch = 0; !owners.empty(); ++stretch) {
    const Tensor after =
        to(advance(open.size(0), {open, method.counts(stretch), clock}, open.shape(), int32), Device::cpu);
    const auto* const advanced = reinterpret_cast<const Record*>(as_span<std::int32_t>(after).data());
    tbb::parallel_for(std::size_t{0}, owners.size(), [&](std::size_t i) {
      if (advanced[i].fate != Fate::open) method.settle(advanced[i], *owners[i].trial, *owners[i].orbit);
    });
    std::vector<std::size_t> kept;
    for (std::size_t i = 0; i < owners.size(); ++i) {
      if (advanced[i].fate != Fate::open || owners[i].trial->abandoned) continue;
      owners[kept.size()] = owners[i];
      kept.push_back(i);
    }
    owners.resize(kept.size());
    open = records<Record>(kept.size(), [&](std::size_t i) { return advanced[kept[i]]; });
  }
}

template <template <class, int> class Method>
void follow(JobQueue& queue, bool in_float64, bool planar, auto... settings) {
  if (in_float64)
    return planar ? follow(queue, Method<double, 2>{settings...})
                  : follow(queue, Method<double, 3>{settings...});
  return planar ? follow(queue, Method<float, 2>{settings...}) : follow(queue, Method<float, 3>{settings...});
}

}  // namespace

void take_fixed_steps_on_gpu(JobQueue& queue, bool in_float64, bool planar, int steps) {
  follow<FixedSteps>(queue, in_float64, planar, steps);
}

void take_adaptive_steps_on_gpu(JobQueue& queue, bool in_float64, bool planar) {
  follow<AdaptiveSteps>(queue, in_float64, planar);
}

}  // namespace orrery::physics
