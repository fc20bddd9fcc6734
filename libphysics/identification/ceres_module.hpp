#pragma once

// Ceres and the twenty libraries that it needs would add 15 ms to the start of every program, so it lives in
// a module that is loaded on request. Only raw pointers cross over, since Debian's Ceres was compiled for
// other vector instructions than ours, and so aligns Eigen's matrices differently.

namespace orrery::physics::identification {

// Least squares in blocks of residuals, each of which depends on some shared unknowns and on its own.
struct BlockProblem {
  virtual ~BlockProblem() = default;

  virtual int residuals_in(int block) const = 0;
  // Gets ready for `read`, at the present unknowns.
  virtual void prepare(bool with_slopes) = 0;
  // The slopes are row-major, and may be null. False if the residuals are not finite.
  virtual bool read(int block, double* residuals, double* shared_slopes, double* own_slopes) const = 0;

  int blocks = 0;
  int shared_size = 0;
  int own_size = 0;
  double* shared = nullptr;
  const double* lower = nullptr;  // The shared unknowns' bounds.
  double* own = nullptr;          // [blocks, own_size]
};

// Leaves the solution in the problem's unknowns. False if there is none.
extern "C" bool orrery_solve_with_ceres(BlockProblem* problem);

}  // namespace orrery::physics::identification
