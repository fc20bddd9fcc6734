#include "ceres_finish.hpp"

#include <dlfcn.h>

#include "ceres_module.hpp"

namespace orrery::physics::identification {
namespace {

// A block is a stretch, followed by its share of the priors. The unknowns are the changes from the fit's own,
// and the parameters' are in their scales, since Ceres's tolerances have no units.
class StretchProblem final : public BlockProblem {
 public:
  explicit StretchProblem(const Fit& fit)
      : fit_(fit), shot_(fit.shot()), changes_(Vector::Zero(shot_.values.size())), starts_(shot_.starts) {
    blocks = static_cast<int>(starts_.rows());
    shared_size = static_cast<int>(changes_.size());
    own_size = static_cast<int>(starts_.cols());
    scales_ = bounds_ = distances_ = changes_;
    for (Index k = 0; k < shared_size; ++k) {
      const Parameter& parameter = fit.parameters()[fit.shooting().simulator().indices()[k]];
      scales_[k] = parameter.scale;
      bounds_[k] = (parameter.lower - shot_.values[k]) / parameter.scale;
      distances_[k] = (shot_.values[k] - parameter.rest) / parameter.scale;
    }
    for (Index block = 0; block < blocks; ++block)
      leniencies_.push_back(fit.shooting().leniency(shot_, fit.weights(), block));
    lines_.resize(blocks);
    shared = changes_.data();
    lower = bounds_.data();
    own = starts_.data();
  }

  // Rounding must not take a parameter past its bound.
  Vector values() const {
    Vector values = fit_.shot().values + scales_.cwiseProduct(changes_);
    for (Index k = 0; k < shared_size; ++k)
      values[k] = std::max(values[k], fit_.parameters()[fit_.shooting().simulator().indices()[k]].lower);
    return values;
  }
  const Matrix& starts() const { return starts_; }

  int residuals_in(int block) const override {
    return static_cast<int>(residuals_of(block).size()) + shared_size;
  }

  void prepare(bool with_slopes) override {
    if (values() != shot_.values || starts_ != shot_.starts) shot_ = fit_.shooting().shoot(values(), starts_);
    if (!with_slopes) return;
    fit_.shooting().linearise(shot_, {fit_.weights().columns}, [&](Index, Index block, const Matrix& lines) {
      lines_[block] = leniencies_[block] * lines;
    });
  }

  bool read(int block, double* residuals, double* shared_slopes, double* own_slopes) const override {
    const Vector misfit = residuals_of(block);
    const Index rows = misfit.size() + shared_size;
    const double share = 1 / std::sqrt(blocks);
    Eigen::Map<Vector>(residuals, rows) << misfit, share * (distances_ + changes_);
    if (shared_slopes != nullptr)
      Eigen::Map<Matrix>(shared_slopes, rows, shared_size)
          << lines_[block].middleCols(own_size, shared_size) * scales_.asDiagonal(),
          share * Matrix::Identity(shared_size, shared_size);
    if (own_slopes != nullptr)
      Eigen::Map<Matrix>(own_slopes, rows, own_size) << lines_[block].leftCols(own_size),
          Matrix::Zero(shared_size, own_size);
    return misfit.allFinite();
  }

 private:
  Vector residuals_of(int block) const {
    const Vector plain = fit_.shooting().residuals(shot_, fit_.weights(), block);
    return leniencies_[block] > 0 ? Vector(leniencies_[block] * plain) : Vector::Zero(plain.size());
  }

  const Fit& fit_;
  Shooting::Shot shot_;
  Vector changes_, scales_, bounds_, distances_;
  Matrix starts_;
  std::vector<double> leniencies_;
  std::vector<Matrix> lines_;
};

}  // namespace

bool finish_with_ceres(Fit& fit) {
  static void* const module = ::dlopen("liborrery-ceres.so", RTLD_NOW | RTLD_LOCAL);
  if (module == nullptr) return false;
  const auto solve =
      reinterpret_cast<decltype(&orrery_solve_with_ceres)>(::dlsym(module, "orrery_solve_with_ceres"));
  StretchProblem problem(fit);
  if (solve == nullptr || !solve(&problem)) return false;
  fit.adopt(problem.values(), problem.starts());
  return true;
}

}  // namespace orrery::physics::identification
