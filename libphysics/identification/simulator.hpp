#pragma once

#include <orrery/core/compile.hpp>

#include "family.hpp"

namespace orrery::physics::identification {

// A family's equations, compiled as functions of the parameters that an estimate uses.
class Simulator {
 public:
  Simulator(const Family& family, const Estimate& estimate, const Grid& grid);
  Simulator(const Simulator&) = delete;
  Simulator& operator=(const Simulator&) = delete;

  const Indices& indices() const { return indices_; }
  Vector used_values(const Estimate& estimate) const { return estimate.values(indices_); }

  // The states [steps + 1, 2 n] along each stretch from its row of `starts`, under the recorded forces.
  std::vector<Matrix> run(const Vector& values, const Stretches& stretches, const Matrix& starts) const;

  // The derivatives below are of at most this many states at a time. Each state gives n rows.
  static constexpr Index batch = 64;
  // Of the accelerations, in q, v and the parameters. A row of `states` is q, v and the forces.
  Matrix acceleration_slopes(const Vector& values, const Matrix& states) const;
  // Of the imbalance in the parameters. A row of `states` is q, v, the forces and a.
  Matrix imbalance_slopes(const Vector& values, const Matrix& states) const;

 private:
  Tensor all_values(const Tensor& values) const;
  Tensor step(const Tensor& values, const Tensor& states, const Tensor& forces) const;
  // [rows, n, 3 n + parameters], in q, v, a and the parameters.
  Tensor slopes(const Tensor& values, const Tensors& q_v_forces_a) const;
  Tensor solve_slopes(const Tensor& values, const Tensor& states) const;

  template <class... Arguments>
  using Kernel = Compiled<std::function<Tensor(const Arguments&...)>>;

  const Family& family_;
  const Grid& grid_;
  std::vector<bool> used_;
  Indices indices_;
  Tensor resting_values_;
  Tensor places_;  // Of all the values, among the used ones followed by the resting ones.
  Kernel<Tensor, Tensor, Tensor> step_;
  Kernel<Tensor, Tensor> acceleration_slopes_, imbalance_slopes_;
};

// Calls `work(0)` to `work(count - 1)` on the threads.
void for_each_task(Index count, const std::function<void(Index)>& work);

}  // namespace orrery::physics::identification
