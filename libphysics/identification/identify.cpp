#include <algorithm>
#include <map>

#include <fmt/core.h>

#include <orrery/core/ops.hpp>

#include "ceres_finish.hpp"
#include "chain_family.hpp"
#include "forecasts.hpp"
#include "results.hpp"

namespace orrery::physics {
namespace {

using namespace identification;

void check(std::span<const Recording> recordings, const IdentifyOptions& options) {
  if (recordings.empty()) throw InputError("identify: there are no recordings");
  const Recording& first = recordings[0];
  const Index n = std::ssize(first.positions);
  if (n < 1 || n > most_identified_coordinates || options.angles < 0 || options.angles > n)
    throw InputError(fmt::format("there are {} coordinates, of which {} are angles; a fit takes 1 to {}", n,
                                 options.angles, most_identified_coordinates));
  if (options.form == MachineForm::linear || (options.form == MachineForm::chain && options.angles < n))
    throw InputError(
        fmt::format("the {} form cannot be fitted to these coordinates", name_of(*options.form)));
  for (const Recording& recording : recordings) {
    const auto require = [&](bool holds, std::string_view cause) {
      if (!holds) throw InputError(fmt::format("{}: {}", recording.name, cause));
    };
    const auto fit_the_times = [&](const std::vector<Samples>& columns, bool may_be_empty) {
      return std::ranges::all_of(columns, [&](const Samples& column) {
        return column.size() == recording.times.size() || (may_be_empty && column.empty());
      });
    };
    require(std::ssize(recording.positions) == n && recording.forces.size() == first.forces.size() &&
                std::ssize(recording.forces) <= n &&
                (recording.velocities.empty() || std::ssize(recording.velocities) == n),
            "every recording needs the same coordinates and forces, and velocities for none or all");
    require(fit_the_times(recording.positions, false) && fit_the_times(recording.velocities, true) &&
                fit_the_times(recording.forces, true),
            "every column needs a value for each time");
    require(std::ranges::all_of(recording.times, [](double time) { return std::isfinite(time); }) &&
                std::ranges::is_sorted(recording.times),
            "the times must be finite, and never decrease");
  }
}

class Contest {
 public:
  Contest(std::span<const Recording> recordings, const IdentifyOptions& options)
      : options_(options), grid_(recordings, options, result_.remarks), split_(grid_, options.horizon) {
    const Scales& scales = grid_.scales;
    shortest_ = grid_.steps_in(std::max(scales.period / 4, 8 * scales.interval));
    usual_ =
        std::max(grid_.steps_in(std::clamp(split_.horizon, scales.period / 2, 4 * scales.period)), shortest_);
  }

  Identification run() {
    enter_linear();
    if (grid_.angles == grid_.n) enter_chain();
    if (options_.form != MachineForm::chain) enter_series();
    if (options_.form.value_or(MachineForm::network) == MachineForm::network) enter_network();
    result_.form = options_.form.value_or(best_form());
    result_.horizon = split_.horizon;

    announce(0.8, "all the data");
    if (chain_) finish_chain();
    if (result_.form != MachineForm::chain) finish(result_.form);
    result_.states = estimated_states(grid_, options_, entries_.at(result_.form).family->driven);
    for (const std::string& remark : wiring_remarks(grid_, result_.machine))
      result_.remarks.push_back(remark);
    announce(1, "");
    return result_;
  }

 private:
  void announce(double share, std::string_view stage) const {
    if (options_.on_progress) options_.on_progress(share, stage);
  }

  // Short parts forgive a poor start, so they come first.
  Fit begin(std::shared_ptr<const Family> family, const Estimate& estimate,
            const Stretches& stretches) const {
    Fit fit(grid_, std::move(family), estimate, stretches);
    fit.cut_into(std::max(shortest_, usual_ / 4));
    fit.refine(15);
    return fit;
  }

  void grow(Fit& fit) const {
    for (const Index steps : {usual_ / 2, usual_}) {
      if (steps > fit.steps()) {
        fit.cut_into(steps);
        fit.refine(12);
      }
      fit.reselect();
    }
    const Index before = fit.steps();
    fit.lengthen(8 * usual_);
    if (fit.steps() > before) fit.reselect();
  }

  // From its checkpoint, or else from `work`.
  Estimate remembered(MachineForm form, const std::function<Estimate()>& work) const {
    if (options_.checkpoints.empty()) return work();
    const std::filesystem::path path = options_.checkpoints / (name_of(form) + ".safetensors");
    if (std::filesystem::exists(path)) {
      io::Archive archive = io::load_safetensors(path);
      return {to_eigen(archive.tensors["values"]), archive.tensors["used"].to_vector<bool>()};
    }
    Estimate estimate = work();
    io::save_safetensors(path, {{{"values", from_eigen(estimate.values)}, {"used", tensor(estimate.used)}}});
    return estimate;
  }

  void judge(MachineForm form, const Family& family, const Estimate& estimate) {
    fitted_errors_[form] =
        split_.fitted_runs.empty() ? 1 : forecast(grid_, family, estimate, split_.fitted_runs).typical_error;
    result_.candidates.push_back(
        {form, std::ranges::count(estimate.used, true),
         in_data_units(grid_, options_, forecast(grid_, family, estimate, split_.held_out_runs))});
  }

  void enter(MachineForm form, const Start<MachineFamily>& start, const std::function<Estimate()>& work) {
    const Start<MachineFamily>& entry = entries_[form] = {start.family, remembered(form, work)};
    judge(form, *entry.family, entry.estimate);
  }

  void enter_linear() {
    announce(0.05, "a linear model");
    const Start<Family> start = start_linear(grid_, split_.fitted);
    judge(MachineForm::linear, *start.family, remembered(MachineForm::linear, [&] {
            // A regression's model is often unstable, which only the shortest parts can mend.
            Fit fit(grid_, start.family, start.estimate, split_.fitted);
            for (Index steps = shortest_ / 2; fit.steps() < usual_; steps += steps / 2 + 1) {
              fit.cut_into(std::min(steps, usual_));
              fit.refine(20);
            }
            return fit.estimate();
          }));
  }

  void enter_chain() {
    announce(0.1, "a rigid chain");
    std::optional<Fit> best;
    for (const Start<ChainFamily>& start : start_chains(grid_, split_.fitted)) {
      Fit fit = begin(start.family, start.estimate, split_.fitted);
      fit.cut_into(std::max(shortest_, usual_ / 2));
      fit.refine(12);
      if (best && fit.score(*best) >= best->score(*best) - 10) continue;
      best = fit;
      chain_ = start.family;
    }
    if (!best) throw Error("identify: no chain was tried");
    enter(MachineForm::chain, {chain_, {}}, [&] {
      grow(*best);
      return best->estimate();
    });
  }

  void enter_series() {
    announce(0.25, "a series");
    const Start<MachineFamily> start = start_series(grid_, split_.fitted);
    enter(MachineForm::series, start, [&] {
      Fit fit = begin(start.family, start.estimate, split_.fitted);
      grow(fit);
      return fit.estimate();
    });
  }

  void enter_network() {
    announce(0.5, "a network");
    const Start<MachineFamily> start = start_network(grid_, entries_.at(best_form()), options_.seed);
    enter(MachineForm::network, start, [&] { return train(start, split_.fitted).estimate(); });
  }

  Fit train(const Start<MachineFamily>& start, const Stretches& stretches) const {
    Fit fit(grid_, start.family, start.estimate, stretches);
    // An iteration's time grows with the nodes, the coordinates and the weights.
    const Index work = count_steps(stretches) * grid_.n * std::ssize(start.estimate.used);
    const auto iterations = static_cast<int>(std::clamp<Index>(60'000'000 / work, 3, 40));
    for (const Index steps : {std::max(shortest_, usual_ / 3), usual_}) {
      fit.cut_into(steps);
      fit.refine(iterations);
    }
    return fit;
  }

  // A more flexible form holds less well beyond the data, so it must win by more than chance would give it. A
  // few held-out runs leave much to chance, and then a gain that the fitted stretches confirm also counts.
  bool beats(const Candidate& flexible, const Candidate& plain) const {
    constexpr double least_gain = 0.05;
    const double independent_runs =
        static_cast<double>(count_steps(split_.held_out)) * grid_.scales.step / split_.horizon;
    const double chance = 0.3 / std::sqrt(independent_runs);
    const double gain = std::log(plain.held_out.typical_error / flexible.held_out.typical_error);
    const double fitted_gain = std::log(fitted_errors_.at(plain.form) / fitted_errors_.at(flexible.form));
    return gain > least_gain && std::max(gain, fitted_gain) > chance;
  }

  MachineForm best_form() const {
    const Candidate* best = &result_.candidates.at(1);
    for (const Candidate& candidate : std::span(result_.candidates).subspan(2))
      if (beats(candidate, *best)) best = &candidate;
    return best->form;
  }

  Fit fit_to_all(const Start<MachineFamily>& entry) const {
    Fit fit = begin(entry.family, entry.estimate, grid_.pieces);
    grow(fit);
    return fit;
  }

  void finish_chain() {
    Fit fit = fit_to_all(entries_.at(MachineForm::chain));
    const bool by_ceres = finish_with_ceres(fit);
    result_.chain = {for_users(grid_, options_, *chain_, fit.estimate()), chain_->convention().relative,
                     chain_->convention().signs, fitted_parameters(fit), by_ceres};
    result_.machine = result_.chain->machine;
  }

  void finish(MachineForm form) {
    const Start<MachineFamily>& entry = entries_.at(form);
    const Fit fit = form == MachineForm::network ? train(entry, grid_.pieces) : fit_to_all(entry);
    result_.machine = for_users(grid_, options_, *entry.family, fit.estimate());
  }

  const IdentifyOptions& options_;
  Identification result_;
  Grid grid_;
  Split split_;
  Index shortest_ = 0;  // Steps in a simulated part.
  Index usual_ = 0;
  std::map<MachineForm, Start<MachineFamily>> entries_;
  std::map<MachineForm, double> fitted_errors_;  // Typical, of forecasts on the stretches that were fitted.
  std::shared_ptr<ChainFamily> chain_;
};

}  // namespace

const std::vector<std::string>& machine_form_names() {
  static const std::vector<std::string> names{"linear", "chain", "series", "network"};
  return names;
}

const std::string& name_of(MachineForm form) { return machine_form_names()[static_cast<std::size_t>(form)]; }

Identification identify(std::span<const Recording> recordings, const IdentifyOptions& options) {
  check(recordings, options);
  if (options.on_progress) options.on_progress(0, "smoothing");
  return Contest(recordings, options).run();
}

}  // namespace orrery::physics
