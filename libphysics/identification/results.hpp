#pragma once

// From the fit's radians and force columns back to the convention of the recordings.

#include "fit.hpp"

namespace orrery::physics::identification {

// With a force for each coordinate, and the range of the recordings.
Machine for_users(const Grid& grid, const IdentifyOptions& options, const MachineFamily& family,
                  const Estimate& estimate);

Forecasts in_data_units(const Grid& grid, const IdentifyOptions& options, Forecasts forecasts);
EstimatedStates estimated_states(const Grid& grid, const IdentifyOptions& options, const Indices& driven);

// Those that the fit uses, and that the data settle: more closely than their priors do, and than their own
// size.
std::vector<FittedParameter> fitted_parameters(const Fit& fit);

// Where the forces were found to act, if that is not plain.
std::vector<std::string> wiring_remarks(const Grid& grid, const Machine& machine);

}  // namespace orrery::physics::identification
