#include <algorithm>
#include <bit>
#include <numeric>

#include <fmt/core.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <orrery/core.hpp>
#include <orrery/physics/integrators/adaptive_batch.hpp>

namespace orrery::physics {
namespace {

// The last step tried in each lane, with both of its ends.
struct Attempt {
  Tensor start, start_slope, end, end_slope;

  void fields(auto& visit) {
    visit("start", start);
    visit("start_slope", start_slope);
    visit("end", end);
    visit("end_slope", end_slope);
  }
};

// The columns of the table that steers an attempt, and the first ones of the table that it gives back.
enum Order : std::uint8_t { order_time, order_step, order_accepted, order_columns };
enum Reply : std::uint8_t { reply_error, reply_size, reply_end };

struct Tried {
  Attempt attempt;
  Tensor replies;      // [lanes, 2 + n]
  Tensor polynomials;  // [lanes, 5, n]

  void fields(auto& visit) {
    visit("attempt", attempt);
    visit("replies", replies);
    visit("polynomials", polynomials);
  }
};

// Goes on from the end of the last attempt where that was accepted, and elsewhere from its start.
Tried try_step(const AdaptiveBatch::Slope& slope, const Attempt& last, const Tensor& orders) {
  const Tensors order = split(orders, order_columns, 1);
  const Tensor accepted = order[order_accepted] > 0;
  const Tensor y = where(accepted, last.end, last.start);
  const Tensor k1 = where(accepted, last.end_slope, last.start_slope);
  const auto step =
      dormand_prince_step(slope, order[order_time], y, k1, astype(order[order_step], y.dtype()));
  return {{y, k1, step.end, step.end_slope},
          concatenate({max(abs(step.error), 1, keep_dims), max(abs(y), 1, keep_dims), step.end}, 1),
          stack({step.polynomial.begin(), step.polynomial.end()}, 1)};
}

}  // namespace

struct AdaptiveBatch::Kernels {
  Compiled<Slope> slope;
  Compiled<std::function<Tried(const Attempt&, const Tensor&)>> try_step;
};

// Some rows, which one thread takes from start to finish. Each has a lane of the compiled step.
class AdaptiveBatch::Block {
 public:
  Block(const AdaptiveBatch& batch, const Tensor& starts, Index first_row, std::span<const double> times)
      : kernels_(*batch.kernels_),
        starts_(starts),
        first_row_(first_row),
        times_(std::ssize(times)),
        controls_(starts.size(0), StepControl(times, batch.options_)),
        lanes_(starts.size(0)),
        accepted_(starts.size(0)),
        last_{.start = starts},
        samples_{full({1, starts.size(1)}, NAN, starts.dtype()), starts},
        sample_count_(1 + starts.size(0)),
        places_(starts.size(0) * times_) {
    std::iota(lanes_.begin(), lanes_.end(), 0);
    for (const Index row : lanes_)
      std::fill_n(&places_[row * times_], StepControl::count_at_start(times), 1 + row);
  }

  BatchSolution solve(const Observer& observe) {
    while (drop_idle_lanes()) {
      try {
        if (!last_.start_slope.defined()) find_first_slopes();
        advance(observe);
      } catch (const RowError& error) {
        drop_failed_lane(error);
      }
    }
    interpolate_pending();

    BatchSolution solution{take(concatenate(samples_), tensor(places_, {starts_.size(0), times_}))};
    for (Index row = 0; row < std::ssize(controls_); ++row) {
      solution.steps += controls_[row].attempts();
      if (!controls_[row].failure().empty())
        solution.failures.push_back({first_row_ + row, controls_[row].failure()});
    }
    return solution;
  }

 private:
  void find_first_slopes() {
    const Tensor y = last_.start;
    const Tensor slopes = kernels_.slope(full({y.size(0), 1}, controls_.front().time()), y);
    if (slopes.shape() != y.shape())
      throw Error(fmt::format("AdaptiveBatch: states {} have slopes {}; the shapes must be equal",
                              to_string(y.shape()), to_string(slopes.shape())));
    last_ = {y, slopes, y, slopes};
  }

  std::vector<Index> all_lanes() const { return arange(std::ssize(lanes_)).to_vector<Index>(); }

  void keep_lanes(std::vector<Index> kept) {
    last_ = map_tensors(last_, [&](const Tensor& x) { return take(x, tensor(kept)); });
    for (Index& lane : kept) lane = lanes_[lane];
    lanes_ = std::move(kept);
  }

  void drop_failed_lane(const RowError& error) {
    StepControl& control = controls_[lanes_.at(error.row())];
    if (control.step() > 0) control.fail(error.cause());
    std::vector<Index> others = all_lanes();
    std::erase(others, error.row());
    keep_lanes(others);
  }

  // Each number of lanes needs its own plan, so they shrink only to powers of two. False if all are idle.
  bool drop_idle_lanes() {
    const auto is_busy = [&](Index row) { return controls_[row].step() > 0; };
    const std::size_t busy = std::ranges::count_if(lanes_, is_busy);
    if (busy == 0) return false;
    constexpr std::size_t fewest_worth_a_plan = 4;
    const std::size_t enough = std::bit_ceil(std::max(busy, fewest_worth_a_plan));
    if (enough >= lanes_.size()) return true;

    std::vector<Index> kept = all_lanes();
    std::ranges::partition(kept, [&](Index lane) { return is_busy(lanes_[lane]); });
    kept.resize(enough);
    keep_lanes(kept);
    return true;
  }

  void advance(const Observer& observe) {
    const Index lanes = std::ssize(lanes_);
    const BlankTensor orders = blank_tensor({lanes, order_columns}, float64);
    for (Index lane = 0; lane < lanes; ++lane) {
      const auto order = orders.elements<double>().subspan(lane * order_columns);
      order[order_time] = controls_[lanes_[lane]].time();
      order[order_step] = controls_[lanes_[lane]].step();
      order[order_accepted] = accepted_[lanes_[lane]] ? 1 : 0;
    }
    const Tried tried = kernels_.try_step(last_, orders.tensor);
    last_ = tried.attempt;

    const std::vector<double> replies = tried.replies.to_vector();
    const Index width = tried.replies.size(1);
    const std::size_t pending_before = pending_shares_.size();
    for (Index lane = 0; lane < lanes; ++lane) {
      const Index row = lanes_[lane];
      StepControl& control = controls_[row];
      const auto reply = std::span(replies).subspan(lane * width, width);
      const auto sample = [&](Index index, double share) {
        places_[row * times_ + index] = sample_count_++;
        pending_lanes_.push_back(pending_lane_count_ + lane);
        pending_shares_.push_back(share);
      };
      accepted_[row] = control.step() > 0 && control.judge(reply[reply_error], reply[reply_size], sample);
      if (accepted_[row] && observe) observe(first_row_ + row, control.time(), reply.subspan(reply_end));
    }
    if (pending_shares_.size() == pending_before) return;
    pending_polynomials_.push_back(tried.polynomials);
    pending_lane_count_ += lanes;
    if (pending_lane_count_ >= 1024) interpolate_pending();
  }

  // For many steps at once, which spreads the cost of each op.
  void interpolate_pending() {
    if (pending_shares_.empty()) return;
    const Tensors terms = unstack(take(concatenate(pending_polynomials_), tensor(pending_lanes_)), 1);
    const Tensor shares = astype(expand_dims(tensor(pending_shares_), 1), starts_.dtype());
    samples_.push_back(interpolate(std::array{terms[0], terms[1], terms[2], terms[3], terms[4]}, shares));
    pending_polynomials_.clear();
    pending_lanes_.clear();
    pending_shares_.clear();
    pending_lane_count_ = 0;
  }

  const Kernels& kernels_;
  Tensor starts_;
  Index first_row_;
  Index times_;
  std::vector<StepControl> controls_;
  std::vector<Index> lanes_;  // The row in each.
  std::vector<bool> accepted_;
  Attempt last_;

  // In the order of their making, after one of NaN. `places_` finds the one for each row and time.
  Tensors samples_;
  Index sample_count_;
  std::vector<Index> places_;

  Tensors pending_polynomials_;
  Index pending_lane_count_ = 0;
  std::vector<Index> pending_lanes_;
  std::vector<double> pending_shares_;
};

AdaptiveBatch::AdaptiveBatch(const Slope& slope, Adaptive options) : options_(std::move(options)) {
  const std::function step = [slope](const Attempt& last, const Tensor& orders) {
    return try_step(slope, last, orders);
  };
  kernels_ = std::make_shared<const Kernels>(Kernels{compile(slope), compile(step)});
}

BatchSolution AdaptiveBatch::solve(const Tensor& starts, std::span<const double> times,
                                   const Observer& observe) const {
  StepControl::check(times, options_);
  if (starts.rank() != 2 || starts.size() == 0 || !is_floating(starts.dtype()))
    throw Error(fmt::format("AdaptiveBatch: the starts are {} {}; give real numbers [rows, n]",
                            name_of(starts.dtype()), to_string(starts.shape())));
  // Large enough to spread each kernel's overhead, and small enough to give two threads a share.
  const Index rows = starts.size(0);
  const Index block_rows = std::clamp<Index>((rows + 1) / 2, 8, 128);
  std::vector<BatchSolution> parts((rows + block_rows - 1) / block_rows);
  const auto solve_block = [&](Index block) {
    const Index first = block * block_rows;
    parts[block] =
        Block(*this, contiguous(slice(starts, 0, first, first + block_rows)), first, times).solve(observe);
  };
  if (CompiledCall::is_possible()) {
    // Isolated, so that a thread waiting inside one block's step does not start on another block.
    tbb::parallel_for(
        Index{0}, std::ssize(parts),
        [&](Index block) { tbb::this_task_arena::isolate([&] { solve_block(block); }); },
        tbb::simple_partitioner());
  } else {
    // A derivative is being recorded, and its tape belongs to this thread.
    for (Index block = 0; block < std::ssize(parts); ++block) solve_block(block);
  }

  BatchSolution whole;
  Tensors states;
  for (const BatchSolution& part : parts) {
    states.push_back(part.states);
    whole.failures.insert(whole.failures.end(), part.failures.begin(), part.failures.end());
    whole.steps += part.steps;
  }
  whole.states = concatenate(states);
  return whole;
}

Tensor AdaptiveBatch::operator()(const Tensor& starts, std::span<const double> times) const {
  const BatchSolution solution = solve(starts, times);
  if (solution.failures.empty()) return solution.states;
  const auto& [row, cause] = solution.failures.front();
  throw Error(fmt::format("AdaptiveBatch: in row {}, {}", row, cause));
}

}  // namespace orrery::physics
