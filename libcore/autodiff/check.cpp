// Order k is checked as the first derivative of a function that is already k - 1 derivatives deep. That
// function is built both ways, forward and reverse, so every mode is tried on top of every other.

#include <cmath>
#include <deque>
#include <limits>

#include <fmt/format.h>

#include <orrery/core.hpp>
#include <orrery/core/check.hpp>
#include <orrery/core/real_tensors.hpp>

#include "autodiff/close.hpp"

namespace orrery {
namespace {

using Function = std::function<Tensors(const Tensors&)>;
using Numbers = std::vector<double>;

constexpr double epsilon = std::numeric_limits<double>::epsilon();
// Two exact methods differ by rounding alone, which cancellation can magnify.
constexpr double rounding = 1e-10;

struct Failure {
  std::string text;
};

// What the orders below the one being checked are taken along. Random directions hide nothing; ones give the
// numbers that a reader would work out by hand.
enum class Directions : bool { random, ones };

Numbers numbers_in(const Tensors& tensors) { return ravel(to(tensors, Device::cpu)).to_vector(); }

double largest_of(const Numbers& values) {
  double largest = 0;
  for (const double value : values)
    largest = std::isfinite(value) ? std::max(largest, std::abs(value)) : largest;
  return largest;
}

// "[1, 0]", or "[1, 0] of tensor 2" if there are several.
std::string element_name(const Tensors& tensors, Index flat) {
  std::size_t which = 0;
  for (; flat >= tensors[which].size(); ++which) flat -= tensors[which].size();
  const std::string position = to_string(unravel_index(flat, tensors[which].shape()));
  return tensors.size() == 1 ? position : fmt::format("{} of tensor {}", position, which);
}

// Between 1/2 and 1 in size, so that no element is hidden by a tiny weight.
Tensors random_like(const Tensors& tensors, const Key& key) {
  Tensors result;
  for (const Tensor& x : tensors) {
    const Tensor draw = random::uniform(key.fold(result.size()), x.shape(), -0.5, 0.5);
    result.push_back(draw + where(draw < 0, -0.5, 0.5));
  }
  return result;
}

// The same values, reversed and spaced out in memory, with the axes in the opposite order.
Tensor strided(const Tensor& x) {
  if (x.rank() == 0 || x.rank() == max_rank) return x;
  const Tensor stored = flip(transpose(x), 0);
  return transpose(flip(select(stack({ones_like(stored), stored}, -1), -1, 1), 0));
}

Tensor dense_copy(const Tensor& x) { return tensor(x.to_vector(), x.shape()); }

class Checker {
 public:
  Checker(Tensors x, const DerivativeCheck& options, Directions directions, Device device)
      : x_(std::move(x)), options_(options), directions_(directions), device_(device), at_(numbers_in(x_)) {}

  // Lowest orders first, so that a failure names the first order that is wrong.
  CheckResult check_all(const Function& function) {
    pending_ = {{function, 1, ""}};
    while (!pending_.empty()) {
      const Pending next = pending_.front();
      pending_.pop_front();
      try {
        check(next.below, next.order, next.modes_below);
      } catch (const Failure& failure) {
        if (next.order == 1 || directions_ == Directions::ones) return {failure.text};
        DerivativeCheck so_far = options_;
        so_far.order = next.order;
        CheckResult plainer = Checker(x_, so_far, Directions::ones, device_).check_all(function);
        return plainer ? CheckResult{failure.text + ", with the orders below along random directions"}
                       : plainer;
      }
    }
    try {
      if (device_ == Device::cuda) check_on_gpu();
    } catch (const Failure& failure) {
      return {failure.text};
    }
    return {};
  }

 private:
  // The function or one of its derivatives, with its result on the CPU.
  struct Checked {
    Function function;
    std::string label;
    Tensors expected;
  };

  struct Pending {
    Function below;
    int order;
    std::string modes_below;
  };

  void check(const Function& below, int order, const std::string& modes_below) {
    const Key key = Key(options_.seed).fold(order).fold(modes_below);
    const Tensors y = below(x_);
    const bool is_random = directions_ == Directions::random;
    const Tensors direction =
        is_random ? scaled_direction(key.fold("direction")) : map_tensors(x_, ones_like);
    const Tensors weights = is_random ? random_like(y, key.fold("weights")) : map_tensors(y, ones_like);
    const Function forward = [=](const Tensors& x) { return jvp(below, x, direction).second; };
    const Function reverse = [=](const Tensors& x) { return vjp(below, x).second(weights); };
    const auto label = [&](std::string_view mode) {
      return fmt::format("order {}, {}{} mode", order, mode, modes_below);
    };

    if (order == 1) check_variants(below, "the value");
    check_probes(below, y, direction, weights, key, label("forward"), label("reverse"));
    check_variants(forward, label("forward"));
    check_variants(reverse, label("reverse"));
    if (order == options_.order) return;
    pending_.push_back({forward, order + 1, " over forward" + modes_below});
    pending_.push_back({reverse, order + 1, " over reverse" + modes_below});
  }

  static double size_of_step(double value) { return value == 0 ? 1 : std::abs(value); }

  Tensors scaled_direction(const Key& key) const {
    Numbers direction = numbers_in(random_like(x_, key));
    for (std::size_t i = 0; i < direction.size(); ++i) direction[i] *= size_of_step(at_[i]);
    return unravel(x_, tensor(direction));
  }

  // Forward mode against differences, and reverse against forward, along single elements and then along
  // `direction`.
  void check_probes(const Function& function, const Tensors& y, const Tensors& direction,
                    const Tensors& weights, const Key& key, const std::string& forward_label,
                    const std::string& reverse_label) {
    const Numbers pulled = numbers_in(vjp(function, x_).second(weights));
    const Numbers weight = numbers_in(weights);
    std::vector<Index> elements = random::permutation(key, std::ssize(at_)).to_vector<Index>();
    elements.resize(std::min(std::ssize(elements), options_.most_elements));
    std::ranges::sort(elements);
    if (elements.size() < at_.size()) elements.push_back(-1);

    for (const Index element : elements) {
      Numbers probe = element < 0 ? numbers_in(direction) : Numbers(at_.size());
      if (element >= 0) probe[element] = 1;
      const std::string input =
          element < 0 ? "along one direction through all inputs"
                      : fmt::format("in input {} = {}", element_name(x_, element), at_[element]);
      const Numbers pushed = numbers_in(jvp(function, x_, unravel(x_, tensor(probe))).second);
      compare_with_differences(function, y, probe, element < 0 ? 1 : size_of_step(at_[element]), pushed,
                               fmt::format("{}: the derivative {}", forward_label, input));

      // w'(J v) = (w'J) v
      double by_forward = 0;
      double by_reverse = 0;
      double magnitude = element < 0 ? 0 : largest_of(pulled);
      for (std::size_t i = 0; i < pushed.size(); ++i) {
        by_forward += weight[i] * pushed[i];
        magnitude += std::abs(pushed[i]);
      }
      for (std::size_t i = 0; i < pulled.size(); ++i) by_reverse += probe[i] == 0 ? 0 : probe[i] * pulled[i];
      if (!agree(by_reverse, by_forward, rounding * std::max(magnitude, noise_floor(y, probe)))) {
        throw Failure{
            fmt::format("{}: the derivative {} of a weighted sum of the outputs is {:.12g}, but forward mode "
                        "gives {:.12g}",
                        reverse_label, input, by_reverse, by_forward)};
      }
    }
  }

  // A derivative that is truly zero comes out as rounding error of about this size times epsilon.
  double noise_floor(const Tensors& y, const Numbers& probe) {
    scale_ = std::max(scale_, largest_of(numbers_in(y)));
    double steepest = 0;
    for (std::size_t i = 0; i < probe.size(); ++i)
      steepest = std::max(steepest, std::abs(probe[i]) / size_of_step(at_[i]));
    return scale_ * steepest;
  }

  // Richardson's extrapolation of central differences has an error of order step^4. No one step suits every
  // function, so each output may pass at any of a few; a wrong rule passes at none.
  void compare_with_differences(const Function& function, const Tensors& y, const Numbers& probe, double size,
                                const Numbers& derivative, const std::string& label) {
    const auto central = [&](double step) {
      const auto moved = [&](double by) {
        return ravel(function(unravel(x_, ravel(x_) + by * tensor(probe))));
      };
      return (moved(step) - moved(-step)) / (2 * step);
    };
    const Numbers values = numbers_in(y);
    const double floor = noise_floor(y, probe) * size;
    std::vector<bool> passed(derivative.size());
    Numbers closest(derivative.size(), std::numeric_limits<double>::quiet_NaN());
    for (const double shrink : {1.0, 1 / 32.0, 1 / 1024.0}) {
      const double step = options_.step * shrink * size;
      const Numbers estimates = ((4 * central(step / 2) - central(step)) / 3).to_vector();
      for (std::size_t i = 0; i < estimates.size(); ++i) {
        const double noise = 64 * epsilon * (std::abs(values[i]) + shrink * floor) / step;
        const double error = std::abs(derivative[i] - estimates[i]);
        passed[i] = passed[i] || error <= options_.tolerance * std::abs(estimates[i]) + noise;
        if (std::isnan(closest[i]) || error < std::abs(derivative[i] - closest[i])) closest[i] = estimates[i];
      }
      if (std::ranges::find(passed, false) == passed.end()) return;
    }
    const auto output = std::ranges::find(passed, false) - passed.begin();
    throw Failure{fmt::format("{} of output {} is {:.9g}, but differences give {:.9g}", label,
                              element_name(y, output), derivative[output] + 0.0, closest[output])};
  }

  void compare(const std::string& label, const Tensors& actual, const Tensors& expected, std::string_view how,
               std::string_view base) const {
    const Numbers seen = numbers_in(actual);
    const Numbers wanted = numbers_in(expected);
    const double allowed = rounding * std::max(scale_, largest_of(wanted));
    for (Index i = 0; i < std::ssize(seen); ++i) {
      if (agree(seen[i], wanted[i], allowed)) continue;
      throw Failure{fmt::format("{}: element {} is {} {}, but {} {}", label, element_name(expected, i),
                                seen[i], how, wanted[i], base)};
    }
  }

  void check_variants(const Function& function, const std::string& label) {
    const Tensors expected = function(x_);
    checked_.push_back({function, label, expected});
    if (options_.compiled) compare(label, compile(function)(x_), expected, "when compiled", "eagerly");
    compare(label, function(map_tensors(x_, strided)), expected, "for a strided input", "for a dense one");
    if (!options_.broadcast) return;
    const Tensors repeated = map_tensors(
        x_, [](const Tensor& x) { return x.rank() == 0 ? x : broadcast_to(slice(x, 0, 0, 1), x.shape()); });
    compare(label, function(repeated), function(map_tensors(repeated, dense_copy)), "for a broadcast input",
            "for a dense one");
  }

  // They are compiled as one function, since they share most of their kernels.
  void check_on_gpu() const {
    const auto all = [&](const Tensors& x) {
      std::vector<Tensors> results;
      results.reserve(checked_.size());
      for (const Checked& checked : checked_) results.push_back(checked.function(x));
      return results;
    };
    const auto compare_all = [&](const std::vector<Tensors>& results, std::string_view how) {
      for (std::size_t i = 0; i < results.size(); ++i)
        compare(checked_[i].label, results[i], checked_[i].expected, how, "on the CPU");
    };
    const Tensors x = to(x_, Device::cuda);
    compare_all(all(x), "on the GPU");
    if (options_.compiled) compare_all(compile(all)(x), "when compiled for the GPU");
  }

  Tensors x_;
  DerivativeCheck options_;
  Directions directions_;
  Device device_;
  Numbers at_;
  std::vector<Checked> checked_;
  std::deque<Pending> pending_;
  // The largest output seen at any order so far.
  double scale_ = 0;
};

}  // namespace

CheckResult check_flat_derivatives(const std::function<Tensors(const Tensors&)>& function,
                                   const Tensors& inputs, const DerivativeCheck& options) {
  if (options.order < 1 || options.order > 6 || options.most_elements < 0) {
    throw Error(fmt::format(
        "check_derivatives: the order is {} and most_elements {}; they must be 1 to 6, and 0 or more",
        options.order, options.most_elements));
  }
  const Function of_reals = [&](const Tensors& reals) {
    return real_tensors(function(with_real_tensors(to(inputs, Device::cpu), reals)));
  };
  const Tensors x = map_tensors(real_tensors(inputs), dense_copy);
  if (ravel(x).size() == 0) return {"there is nothing to check: the input has no real elements"};
  const Tensors y = of_reals(x);
  if (ravel(y).size() == 0) return {"there is nothing to check: the result has no real elements"};
  if (std::ranges::any_of(y, [](const Tensor& output) { return output.dtype() != float64; })) {
    return {
        "the function returns float32 for float64 inputs, which is too coarse for differences; build it in "
        "float64"};
  }
  if (const Tensor finite = isfinite(ravel(y)); !all(finite).item<bool>()) {
    return {
        fmt::format("output {} is not finite at this input", element_name(y, argmin(finite).item<Index>()))};
  }
  return Checker(x, options, Directions::random, device_of(inputs)).check_all(of_reals);
}

}  // namespace orrery
