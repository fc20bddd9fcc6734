#include "simulator.hpp"

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <orrery/core.hpp>
#include <orrery/physics/integrators/fixed_step.hpp>

namespace orrery::physics::identification {
namespace {

// Every batch has the same rows, so that one plan serves.
template <class Kernel>
Matrix on_full_batch(const Kernel& kernel, const Vector& values, const Matrix& states) {
  Matrix padded = states.row(0).replicate(Simulator::batch, 1);
  padded.topRows(states.rows()) = states;
  const Tensor slopes = slice(kernel(from_eigen(values), from_eigen(padded)), 0, 0, states.rows());
  return matrix_of(slopes, slopes.size(2));
}

}  // namespace

Simulator::Simulator(const Family& family, const Estimate& estimate, const Grid& grid)
    : family_(family),
      grid_(grid),
      used_(estimate.used),
      indices_(estimate.used_indices()),
      resting_values_(from_eigen(estimate.values)),
      step_(std::bind_front(&Simulator::step, this)),
      acceleration_slopes_(std::bind_front(&Simulator::solve_slopes, this)),
      imbalance_slopes_([this](const Tensor& values, const Tensor& states) {
        return slice(slopes(values, split(states, 4, 1)), 2, 3 * grid_.n);
      }) {
  Indices places;
  for (Index index = 0, next = 0; index < std::ssize(used_); ++index)
    places.push_back(used_[index] ? next++ : std::ssize(indices_) + index);
  places_ = tensor(places);
}

Tensor Simulator::all_values(const Tensor& values) const {
  return take(concatenate({values, resting_values_}), places_);
}

Tensor Simulator::step(const Tensor& values, const Tensor& states, const Tensor& forces) const {
  const Tensor all = all_values(values);
  const Tensors ends = split(forces, 2, 1);
  const double h = grid_.scales.step;
  const auto slope = first_order([&](double t, const Tensor& q, const Tensor& v) {
    return family_.accelerations(all, used_, q, v, ends[0] + t / h * (ends[1] - ends[0]));
  });
  const Tensors start = split(states, 2, 1);
  const Phase<Tensor> end = Rk4{}(slope, 0.0, Phase<Tensor>{start[0], start[1]}, h);
  return concatenate({end.q, end.v}, 1);
}

Tensor Simulator::slopes(const Tensor& values, const Tensors& q_v_forces_a) const {
  const auto of_row = [&](const Tensors& row) {
    const auto imbalance = [&](const Tensors& at) {
      return flatten(family_.imbalance(all_values(at[3]), used_, at[0], at[1], at[2], row[2]));
    };
    const auto pull_back = vjp(imbalance, Tensors{row[0], row[1], row[3], values}).second;
    Tensors lines;
    for (Index i = 0; i < grid_.n; ++i)
      lines.push_back(ravel(pull_back(astype(arange(grid_.n) == i, float64))));
    return Tensors{concatenate(lines)};
  };
  return reshape(for_each_row(of_row, q_v_forces_a)[0], {q_v_forces_a[0].size(0), grid_.n, -1});
}

// The imbalance stays zero as the state and the parameters change, which is far cheaper to differentiate than
// the solution for a.
Tensor Simulator::solve_slopes(const Tensor& values, const Tensor& states) const {
  const Index n = grid_.n;
  Tensors parts = split(states, 3, 1);
  parts.push_back(family_.accelerations(all_values(values), used_, parts[0], parts[1], parts[2]));
  const Tensor all = slopes(values, parts);
  return matmul(-inv(slice(all, 2, 2 * n, 3 * n)),
                concatenate({slice(all, 2, 0, 2 * n), slice(all, 2, 3 * n)}, 2));
}

Matrix Simulator::acceleration_slopes(const Vector& values, const Matrix& states) const {
  return on_full_batch(acceleration_slopes_, values, states);
}

Matrix Simulator::imbalance_slopes(const Vector& values, const Matrix& states) const {
  return on_full_batch(imbalance_slopes_, values, states);
}

std::vector<Matrix> Simulator::run(const Vector& values, const Stretches& stretches,
                                   const Matrix& starts) const {
  const Index count = std::ssize(stretches);
  const Index width = 2 * grid_.n;
  const Index lanes = count <= 4 ? 4 : count <= 32 ? 16 : 32;
  const Tensor parameters = from_eigen(values);
  std::vector<Matrix> paths(count);
  for_each_task((count + lanes - 1) / lanes, [&](Index block) {
    const Index first = block * lanes;
    const Index busy = std::min(lanes, count - first);
    Matrix now = starts.row(first).replicate(lanes, 1);
    now.topRows(busy) = starts.middleRows(first, busy);
    Index steps = 0;
    for (Index lane = 0; lane < busy; ++lane) {
      paths[first + lane].resize(stretches[first + lane].steps + 1, width);
      steps = std::max(steps, stretches[first + lane].steps);
    }
    Matrix forces = Matrix::Zero(lanes, width);
    for (Index step = 0; step <= steps; ++step) {
      for (Index lane = 0; lane < busy; ++lane) {
        if (step > stretches[first + lane].steps) continue;
        paths[first + lane].row(step) = now.row(lane);
        forces.row(lane) = grid_.forces.row(stretches[first + lane].first + step);
      }
      if (step < steps) step_(parameters, from_eigen(now), from_eigen(forces)).copy_to(now.data(), float64);
    }
  });
  return paths;
}

// Isolated, so that a thread waiting inside one task's kernel does not start on another task.
void for_each_task(Index count, const std::function<void(Index)>& work) {
  tbb::parallel_for(
      Index{0}, count, [&](Index task) { tbb::this_task_arena::isolate([&] { work(task); }); },
      tbb::simple_partitioner());
}

}  // namespace orrery::physics::identification
