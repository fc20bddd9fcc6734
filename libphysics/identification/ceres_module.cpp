#include "ceres_module.hpp"

#include <cmath>

#include <ceres/cost_function.h>
#include <ceres/evaluation_callback.h>
#include <ceres/ordered_groups.h>
#include <ceres/problem.h>
#include <ceres/solver.h>
#include <glog/logging.h>

namespace orrery::physics::identification {
namespace {

// All the blocks are simulated together, before Ceres asks for each.
struct Preparation : ceres::EvaluationCallback {
  explicit Preparation(BlockProblem& problem) : problem(problem) {}
  void PrepareForEvaluation(bool with_slopes, bool /*is_new_point*/) override {
    problem.prepare(with_slopes);
  }

  BlockProblem& problem;
};

class Block : public ceres::CostFunction {
 public:
  Block(const BlockProblem& problem, int block) : problem_(problem), block_(block) {
    set_num_residuals(problem.residuals_in(block));
    *mutable_parameter_block_sizes() = {problem.shared_size, problem.own_size};
  }

  bool Evaluate(const double* const* /*unknowns*/, double* residuals, double** slopes) const override {
    return problem_.read(block_, residuals, slopes != nullptr ? slopes[0] : nullptr,
                         slopes != nullptr ? slopes[1] : nullptr);
  }

 private:
  const BlockProblem& problem_;
  int block_;
};

}  // namespace

bool orrery_solve_with_ceres(BlockProblem* problem) {
  // A step on which a run breaks down is routine.
  FLAGS_minloglevel = google::GLOG_FATAL;
  Preparation preparation(*problem);
  ceres::Problem::Options setup;
  setup.evaluation_callback = &preparation;
  ceres::Problem whole(setup);

  ceres::Solver::Options options;
  options.linear_solver_type = ceres::DENSE_SCHUR;
  options.linear_solver_ordering = std::make_shared<ceres::ParameterBlockOrdering>();
  options.max_num_iterations = 15;
  options.initial_trust_region_radius = 1e8;
  options.function_tolerance = 1e-5;
  options.max_num_line_search_step_size_iterations = 3;
  options.logging_type = ceres::SILENT;
  double* own = problem->own;
  for (int block = 0; block < problem->blocks; ++block, own += problem->own_size) {
    whole.AddResidualBlock(new Block(*problem, block), nullptr, problem->shared, own);
    options.linear_solver_ordering->AddElementToGroup(own, 0);
  }
  options.linear_solver_ordering->AddElementToGroup(problem->shared, 1);
  for (int k = 0; k < problem->shared_size; ++k)
    if (std::isfinite(problem->lower[k])) whole.SetParameterLowerBound(problem->shared, k, problem->lower[k]);

  ceres::Solver::Summary summary;
  ceres::Solve(options, &whole, &summary);
  return summary.IsSolutionUsable();
}

}  // namespace orrery::physics::identification
