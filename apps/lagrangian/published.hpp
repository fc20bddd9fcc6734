#pragma once

// From Cranmer et al. 2020 (arXiv:2003.04630) and the notebooks that go with it, in our measures.
namespace orrery::app::lagrangian::published {

inline constexpr double error =
    1.5e-3;  // The pendulum notebook's loss of 0.069, with velocities to 10 rad/s.
inline constexpr double drift = 4e-3;
inline constexpr double baseline_drift = 8e-2;
inline constexpr double relativistic_loss = 7.9e-4;

}  // namespace orrery::app::lagrangian::published
