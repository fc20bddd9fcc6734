#pragma once

#include <functional>
#include <memory>

#include <orrery/physics/integrators/adaptive.hpp>

namespace orrery::physics {

struct BatchSolution {
  struct Failure {
    Index row;
    std::string cause;  // With the time.
  };

  Tensor states;  // [rows, times, n]. A row is NaN after its failure.
  std::vector<Failure> failures;
  Index steps = 0;  // Of all rows together.
};

// `integrate_adaptive` for many starts. Every row has its own steps, so its result is as accurate as if it
// were alone. The step is compiled, and kept from call to call.
class AdaptiveBatch {
 public:
  // Maps times [rows, 1] and states [rows, n] to slopes [rows, n]. It is given any choice of the rows, on any
  // thread, so a parameter that differs between rows belongs in the state, with a slope of zero.
  using Slope = std::function<Tensor(const Tensor& t, const Tensor& y)>;
  // Sees the end of every accepted step. Calls for different rows may overlap in time.
  using Observer = std::function<void(Index row, double t, std::span<const double> y)>;

  explicit AdaptiveBatch(const Slope& slope, Adaptive options = {});

  // [rows, times, n]. Throws an Error that names the row and the time if a row fails: its step
  // size underflows, or the slope throws a RowError.
  Tensor operator()(const Tensor& starts, std::span<const double> times) const;
  // The same, but the other rows go on.
  BatchSolution solve(const Tensor& starts, std::span<const double> times,
                      const Observer& observe = {}) const;

 private:
  struct Kernels;
  class Block;

  std::shared_ptr<const Kernels> kernels_;
  Adaptive options_;
};

}  // namespace orrery::physics
