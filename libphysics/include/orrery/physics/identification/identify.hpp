#pragma once

// Learns a `Machine` from recordings of its motion. docs/measurements.md explains the method.

#include <functional>

#include <orrery/physics/identification/recording.hpp>
#include <orrery/physics/machine.hpp>

namespace orrery::physics {

// The candidates, from the least flexible to the most.
enum class MachineForm : std::uint8_t {
  linear,   // Accelerations linear in the state and forces. It is only for comparison.
  chain,    // A planar chain of rigid links under gravity.
  series,   // The few terms of a trigonometric and polynomial series that the data call for.
  network,  // The better of those two, corrected by a regularised network.
};

const std::vector<std::string>& machine_form_names();
const std::string& name_of(MachineForm form);

struct IdentifyOptions {
  Index angles = 0;  // How many of the first coordinates are angles.
  bool degrees = false;
  // Of the forecasts that the candidates are judged by. 0 takes a round number near the motion's period.
  double horizon = 0;
  // Take this form rather than the one that forecasts best.
  std::optional<MachineForm> form;
  std::vector<std::string> names;  // Of the coordinates, for messages.
  std::uint64_t seed = 0;

  // Each finished candidate is saved in this folder, and taken from there by a call with the same arguments.
  std::filesystem::path checkpoints;
  std::function<void(double share_done, std::string_view stage)> on_progress;
};

// Free runs from many starts, beside what was measured.
struct Forecasts {
  Tensor starts;    // [runs]: rows of the `Identification`'s states.
  Tensor found;     // [runs, steps + 1, n]
  Tensor measured;  // The same, with NaN where there is no sample.
  // [steps + 1, n]: each coordinate's RMS error over all the samples up to that step. An error counts as at
  // most ten typical swings, as does a run that breaks down.
  Tensor errors;
  // The geometric mean over the runs of their RMS error, in typical swings. The choice is made by this.
  double typical_error = 0;
};

struct Candidate {
  MachineForm form;
  Index parameters = 0;
  Forecasts held_out;
};

struct FittedParameter {
  std::string name;
  double value = 0;
  double uncertainty = 0;  // One standard deviation.
};

// The rigid chain, in the combinations of masses and lengths that its motion depends on. Parameters that the
// data do not tell from their plain value, such as a friction of zero, are left out.
struct ChainFit {
  Machine machine;
  bool relative = false;   // Whether each angle is from the link before.
  std::vector<int> signs;  // -1 for an angle that is counted against the first.
  std::vector<FittedParameter> parameters;
  bool by_ceres = false;
};

// The estimated motion at even steps, without the gaps and the times at rest.
struct EstimatedStates {
  double step = 0;
  Tensor recording, times;  // [rows]
  Tensor q, v, forces;      // [rows, n]
  Tensor noise;             // [n]: of one measured position.
};

struct Identification {
  Machine machine;  // The chosen form, fitted again to all the data.
  MachineForm form = MachineForm::series;
  double horizon = 0;
  std::vector<Candidate> candidates;
  std::optional<ChainFit> chain;  // If every coordinate is an angle.
  EstimatedStates states;
  std::vector<std::string> remarks;  // What was left out or inferred, for the user.
};

inline constexpr Index most_identified_coordinates = 7;

// Data that cannot be fitted is an InputError. The result does not depend on the number of threads.
Identification identify(std::span<const Recording> recordings, const IdentifyOptions& options);

}  // namespace orrery::physics
