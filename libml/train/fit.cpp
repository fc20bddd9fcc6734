#include <chrono>
#include <cmath>
#include <future>
#include <utility>

#include <fmt/format.h>

#include <orrery/core.hpp>
#include <orrery/core/random_rows.hpp>
#include <orrery/ml/fit.hpp>

#include "optim/require.hpp"
#include "train/checkpoint.hpp"
#include "train/data_parallel.hpp"

namespace orrery {
namespace {

using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

Index checked_rows(const Dataset& data) {
  require_setting(data.rows() > 0, "the number of training rows", data.rows(), "positive");
  return data.rows();
}

// What one training step changes.
struct StepState {
  Tensors weights;
  OptimiserState optimiser;
  // Over the rows of the current epoch so far.
  Tensor loss_sum;

  void fields(auto& visit) {
    visit("weights", weights);
    visit("optimiser", optimiser);
    visit("loss_sum", loss_sum);
  }
};

class Run {
 public:
  Run(const Tensors& weights, const FlatFunction& loss, const TrainingData& source,
      const Optimiser& optimiser, const FitOptions& options)
      : loss_(loss),
        source_(source),
        data_(source.at(0)),
        optimiser_(optimiser),
        options_(options),
        batch_(std::min(options.batch, checked_rows(data_))),
        steps_per_epoch_((data_.rows() + batch_ - 1) / batch_),
        steps_(steps_per_epoch_ * options.epochs),
        device_(std::max({options.device, device_of(weights), device_of(data_)})),
        state_{weights, optimiser.start(weights), zeros({})} {}

  History train(Tensors& weights) {
    if (ranks_ > 1) require_same_run();
    if (!options_.checkpoint.empty()) open_checkpoint();
    state_ = to(state_, device_);
    data_ = to(data_, device_);
    validation_ = to(options_.validation, device_);
    const Step step = ranks_ == 1 ? whole_step() : shared_step();
    Tensor order;
    bool wanted = true;
    while (wanted && !is_done()) {
      const Index position = history_.steps % steps_per_epoch_;
      if (position == 0 || !order.defined()) order = begin_epoch(history_.steps / steps_per_epoch_);
      const Index rows = std::min(batch_, data_.rows() - position * batch_);
      step(state_, data_, order, rows,
           has_clock() ? scalar(share_done() * static_cast<double>(steps_)) : Tensor());
      ++history_.steps;
      // The ranks go by the mean of their clocks, and stop if any of them wants to.
      if (has_clock())
        clock_share_ = share_before_ + sum_over_ranks(seconds_since(start_) / options_.seconds) / ranks_;
      wanted = sum_over_ranks(after_step(position * batch_ + rows) ? 0 : 1) == 0;
    }
    history_.finished = is_done();
    require_finite_weights();
    save();
    const Tensors& chosen = best_weights_.empty() ? state_.weights : best_weights_;
    for (std::size_t i = 0; i < weights.size(); ++i) weights[i] = to(chosen[i], weights[i].device());
    return history_;
  }

 private:
  using Step =
      std::function<void(StepState&, const Dataset&, const Tensor& order, Index rows, const Tensor& place)>;

  Step whole_step() const {
    return compile(
        [this](StepState& state, const Dataset& data, const Tensor& order, Index rows, const Tensor& place) {
          apply(state, examine(state, data, order, {.rows = rows}), rows, place);
        });
  }

  // Two plans, with the ranks' sum between them.
  Step shared_step() const {
    const auto first_half =
        compile([this](const StepState& state, const Dataset& data, const Tensor& order, BatchPart part) {
          const random::RowsOfBatch own_noise(part.first, part.rows);
          return PackedFindings::pack(examine(state, data, order, part), part.weight);
        });
    const auto second_half =
        compile([this](StepState& state, const PackedFindings& mean, Index rows, const Tensor& place) {
          apply(state, mean.unpack(state.weights), rows, place);
        });
    return [=, this](StepState& state, const Dataset& data, const Tensor& order, Index rows,
                     const Tensor& place) {
      PackedFindings findings =
          first_half(std::as_const(state), data, order, BatchPart::of(rows, rank_, ranks_));
      findings.sum_over_ranks();
      second_half(state, std::as_const(findings), rows, place);
    };
  }

  // Or the ranks would average the gradients of unrelated runs.
  void require_same_run() const {
    const std::string run =
        fmt::format("{} {} {} {} {} {} {} {}", optimiser_.description(), steps_, batch_, options_.seed,
                    has_clock(), options_.validation.rows(), fingerprint(data_.slice(0, batch_)),
                    fingerprint({{"weights", ravel(state_.weights)}}));
    if (!ranks::agree(run))
      throw Error(
          "fit: the ranks must all have the same model, data and options. For separate runs, hold a "
          "ranks::Alone, or set ORRERY_MPI=0");
  }

  // Returns the order of its rows.
  Tensor begin_epoch(Index epoch) {
    if (epoch > 0 && !source_.is_fixed()) {
      const Index rows = std::exchange(data_, {}).rows();
      data_ = next_data_.valid() ? next_data_.get() : data_for(epoch);
      if (data_.rows() != rows)
        throw Error(
            fmt::format("fit: epoch {} has {} rows, but the first had {}", epoch, data_.rows(), rows));
    }
    // The host has little else to do while a GPU takes the steps.
    if (device_ == Device::cuda && !source_.is_fixed() && epoch + 1 < options_.epochs)
      next_data_ = std::async(std::launch::async, [this, epoch] { return data_for(epoch + 1); });
    return to(random::permutation(key_.fold("order").fold(epoch), data_.rows()), device_);
  }

  Dataset data_for(Index epoch) const { return to(source_.at(epoch), device_); }

  Findings examine(const StepState& state, const Dataset& data, const Tensor& order,
                   const BatchPart& part) const {
    const Tensor& step = state.optimiser.step;
    const Tensor chosen =
        take(order, mod(step, steps_per_epoch_) * batch_ + (part.first + arange(part.rows)));
    const Batch batch{data.take(chosen), key_.fold("noise").fold(step)};
    Assignments assigned;
    auto [value, gradients] = value_and_grad([&](const Tensors& before) {
      Tensors after = before;
      Tensor result = loss_(after, batch);
      for (std::size_t i = 0; i < after.size(); ++i) {
        if (&after[i].body() != &before.at(i).body()) assigned.emplace_back(i, stop_gradient(after[i]));
      }
      // Weighting the loss weights its gradients, with no pass over them.
      return ranks_ == 1 ? result : result * part.weight;
    })(state.weights);
    return {value, gradients, assigned};
  }

  void apply(StepState& state, Findings findings, Index rows, const Tensor& place) const {
    auto& [value, gradients, assigned] = findings;
    if (options_.clip_value > 0) gradients = clip_by_value(gradients, options_.clip_value);
    if (options_.clip_norm > 0) gradients = clip_by_norm(gradients, options_.clip_norm);
    optimiser_.update(state.weights, gradients, state.optimiser, steps_, place);
    for (const auto& [i, statistic] : assigned) state.weights[i] = statistic;
    state.loss_sum += astype(reshape(value, {}), float64) * rows;
  }

  bool has_clock() const { return options_.seconds > 0; }

  double share_done() const {
    return std::min(
        1.0, std::max(clock_share_, static_cast<double>(history_.steps) / static_cast<double>(steps_)));
  }

  bool is_done() const {
    const Index since_best = std::ssize(history_.validation_loss) - 1 - history_.best_epoch;
    return history_.steps >= steps_ || clock_share_ >= 1 ||
           (options_.patience > 0 && since_best >= options_.patience);
  }

  // False if the caller wants to stop.
  bool after_step(Index rows_seen) {
    constexpr double seconds_between_reports = 0.1;
    const bool ends_epoch = rows_seen == data_.rows() || clock_share_ >= 1;
    const bool reports = ends_epoch || seconds_since(last_report_) >= seconds_between_reports;
    // Reading the loss would leave a GPU idle until the next step is queued. A bad one stays in the sum.
    if (device_ == Device::cuda && !reports) return true;
    const double loss = state_.loss_sum.item() / static_cast<double>(rows_seen);
    if (!std::isfinite(loss)) diverge(fmt::format("the loss is {}", loss));
    if (ends_epoch) end_epoch(loss);
    if (checkpoint_ && checkpoint_->is_due()) {
      require_finite_weights();
      save();
    }
    if (!reports) return true;
    last_report_ = Clock::now();
    try {
      return !options_.on_progress ||
             options_.on_progress({history_.steps, steps_, share_done(), loss, ends_epoch, history_});
    } catch (...) {  // As after Ctrl-C.
      require_finite_weights();
      save();
      throw;
    }
  }

  void end_epoch(double train_loss) {
    history_.train_loss.push_back(train_loss);
    state_.loss_sum = zeros({});
    if (options_.validation.rows() == 0) return;
    const double loss = mean_loss(validation_);
    if (!std::isfinite(loss)) diverge(fmt::format("the validation loss is {}", loss));
    if (history_.best_epoch < 0 || loss < history_.validation_loss[history_.best_epoch]) {
      history_.best_epoch = std::ssize(history_.validation_loss);
      if (options_.keep_best) best_weights_ = state_.weights;
    }
    history_.validation_loss.push_back(loss);
  }

  // With no gradient to keep, several batches fit in the memory of one.
  double mean_loss(const Dataset& data) const {
    const Index chunk = 8 * batch_;
    double total = 0;
    for (Index start = rank_ * chunk; start < data.rows(); start += ranks_ * chunk) {
      const Batch batch{data.slice(start, start + chunk)};
      total += evaluate_(state_.weights, batch).item() * static_cast<double>(batch.rows());
    }
    return sum_over_ranks(total) / static_cast<double>(data.rows());
  }

  // A step's loss is from before its update, so the last update could have gone wrong unseen.
  void require_finite_weights() const {
    for_each_tensor(state_, [&](const Tensor& x) {
      if (!all(isfinite(x)).item<bool>()) diverge("the weights or their moments are not finite");
    });
  }

  [[noreturn]] void diverge(std::string_view what) const {
    const Index step = history_.steps;
    throw TrainingDiverged(
        fmt::format("training stopped at step {} of {}, in epoch {}: {}. Check the data for NaN, or lower "
                    "the learning rate; "
                    "FiniteCheck names the op at fault{}",
                    step, steps_, (step + steps_per_epoch_ - 1) / steps_per_epoch_, what,
                    options_.checkpoint.empty() ? ""
                                                : fmt::format(". The last good state, from step {}, is in {}",
                                                              saved_step_, options_.checkpoint)));
  }

  // The first loss comes from the CPU, so that a run can move between devices.
  void open_checkpoint() {
    const Batch first_batch{data_.slice(0, batch_), key_};
    Checkpoint& checkpoint = checkpoint_.emplace(
        options_.checkpoint, options_.checkpoint_seconds,
        evaluate_(to(state_.weights, Device::cpu), to(first_batch, Device::cpu)).item(),
        Checkpoint::Settings{
            {"optimiser", optimiser_.description()},
            {"batch", fmt::to_string(batch_)},
            {"epochs", fmt::to_string(options_.epochs)},
            {"seed", fmt::to_string(options_.seed)},
            {"clipping", fmt::format("norm {}, value {}", options_.clip_norm, options_.clip_value)},
            {"selection", fmt::format("keep_best {}, patience {}", options_.keep_best, options_.patience)},
            {"data", fingerprint(data_)},
            {"validation", fingerprint(options_.validation)}});
    const std::optional<ModelFile> file = checkpoint.load();
    if (!file) return save();
    state_ = file->read("state", state_);
    if (file->has("best.0")) best_weights_ = file->read("best", state_.weights);
    saved_step_ = history_.steps = state_.optimiser.step.item<Index>();
    history_.train_loss = file->tensor("train_loss").to_vector();
    const std::vector<double>& validation = history_.validation_loss =
        file->tensor("validation_loss").to_vector();
    if (!validation.empty()) history_.best_epoch = std::ranges::min_element(validation) - validation.begin();
    if (file->has("clock")) clock_share_ = share_before_ = file->tensor("clock").item();
    // The clock may cut the last epoch short.
    const Index epochs = (history_.steps + (clock_share_ >= 1 ? steps_per_epoch_ - 1 : 0)) / steps_per_epoch_;
    if (history_.steps < 0 || history_.steps > steps_ || std::ssize(history_.train_loss) != epochs) {
      file->refuse("this checkpoint is damaged: its step and its history disagree");
    }
  }

  void save() {
    if (!checkpoint_ || saved_step_ == history_.steps) return;
    ModelFile file = checkpoint_->start();
    file.add("state", state_);
    file.add("best", best_weights_);
    file.add("train_loss", tensor(history_.train_loss));
    file.add("validation_loss", tensor(history_.validation_loss));
    if (has_clock()) file.add("clock", scalar(clock_share_));
    checkpoint_->save(file);
    saved_step_ = history_.steps;
  }

  Clock::time_point start_ = Clock::now();
  // Of `options_.seconds`: used by now, and before this process took the run over.
  double clock_share_ = 0;
  double share_before_ = 0;

  int rank_ = ranks::rank();
  int ranks_ = ranks::count();
  const FlatFunction& loss_;
  const TrainingData& source_;
  Dataset data_;  // The current epoch's.
  const Optimiser& optimiser_;
  const FitOptions& options_;
  Index batch_;
  Index steps_per_epoch_;
  Index steps_;
  Device device_;
  Dataset validation_;
  Key key_{options_.seed};
  // On a copy of the weights, so that whatever the loss assigns is dropped.
  Compiled<std::function<Tensor(Tensors, const Batch&)>> evaluate_{
      [this](Tensors weights, const Batch& batch) { return loss_(weights, batch); }};

  StepState state_;
  Tensors best_weights_;
  History history_;
  std::optional<Checkpoint> checkpoint_;
  Index saved_step_ = -1;
  Clock::time_point last_report_ = Clock::now();
  // Last, so that its thread ends before anything that it uses.
  std::future<Dataset> next_data_;
};

}  // namespace

bool print_progress(const FitProgress& progress) {
  if (!progress.ends_epoch || !ranks::is_first()) return true;
  const History& history = progress.history;
  const std::vector<double>& validation = history.validation_loss;
  fmt::print(stderr, "epoch {}, step {} of {}: loss {:.5g}{}\n", history.train_loss.size(), progress.step,
             progress.steps, progress.loss,
             validation.empty() ? "" : fmt::format(", validation {:.5g}", validation.back()));
  return true;
}

History fit_tensors(Tensors& weights, const FlatFunction& loss, const TrainingData& data,
                    const Optimiser& optimiser, const FitOptions& options) {
  require_setting(options.seconds >= 0, "the time limit", options.seconds, "positive, or 0 for none");
  require_setting(options.batch > 0, "the batch size", options.batch, "positive");
  require_setting(options.epochs >= 0 && options.epochs <= 1'000'000'000, "the number of epochs",
                  options.epochs, "0 to 1e9");
  require_setting(options.clip_norm >= 0, "clip_norm", options.clip_norm, "positive, or 0 for none");
  require_setting(options.clip_value >= 0, "clip_value", options.clip_value, "positive, or 0 for none");
  require_setting(options.patience == 0 || (options.patience > 0 && options.validation.rows() > 0),
                  "patience", options.patience, "0, or positive with validation data");
  return Run(weights, loss, data, optimiser, options).train(weights);
}

}  // namespace orrery
