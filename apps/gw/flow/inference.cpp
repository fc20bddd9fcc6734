#include "gw/flow/inference.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>
#include <tbb/parallel_for.h>

#include <orrery/core/compile.hpp>

#include "gw/fast_likelihood.hpp"
#include "gw/quantities.hpp"
#include "gw/summary.hpp"

namespace orrery::app::gw {
namespace {

constexpr Index block = 10'000;
constexpr Index rows_per_sample = 2;
// Past this, tempering is quicker.
constexpr Index most_draws_per_sample = 80;
// The flow looks only at the data's highest peak. Noise gives the rest of the prior a Bayes factor of order
// one, so the peak's must be far above that.
constexpr double decisive_log_bayes_factor = 10;
constexpr int most_refinements = 3;

// They start past the sampler's, which has the same seed.
enum Purpose { placing = 100, weighing, checking, completing, sketching };

template <class Value>
std::vector<Value> take(const std::vector<Value>& values, std::span<const Index> rows) {
  std::vector<Value> taken(rows.size());
  std::ranges::transform(rows, taken.begin(), [&](Index row) { return values[row]; });
  return taken;
}

// Kish's effective size of sorted rows, some of which are copies.
double worth(std::span<const Index> rows) {
  double squares = 0;
  for (auto at = rows.begin(); at != rows.end();) {
    const auto end = std::upper_bound(at, rows.end(), *at);
    squares += std::pow(end - at, 2);
    at = end;
  }
  return std::pow(rows.size(), 2) / squares;
}

class Run {
 public:
  Run(const FlowInference& options, const Model& model, const Likelihood& exact, const SourcePrior& prior,
      std::uint64_t seed)
      : options_(options),
        exact_(exact),
        prior_(prior),
        seed_(seed),
        flow_(to(model.flow, options.device)),
        reading_(model.read(exact, prior)),
        coordinates_(prior, exact),
        marginal_(exact, prior, coordinates_) {}

  FlowPosterior finish(const Workspace* workspace) {
    draw_up_to(options_.draws);
    FlowPosterior result{.weights = {.evidence = {-HUGE_VAL, HUGE_VAL}}};
    const Index first_draws = std::ssize(sources_);
    std::optional<Posterior> weighted;
    if (const std::vector<Index> rows = uncorrected_rows(); !rows.empty()) {
      FastLikelihood fast = first_likelihood(rows);
      do {
        weigh(fast, 0);
      } while (fast.refinements() < most_refinements && refine_if_off(fast));
      result.weights = inference::summarise_weights(log_weights_);
      result.uncorrected = take(sources_, rows);
      if (!reading_.draws_all)
        result.uncorrected =
            marginal_.complete_roughly(std::move(result.uncorrected), fast.get(), random(sketching));
      weighted = importance_sample(fast);
    } else {
      reason_ = "the flow's draws lie outside the prior";
    }

    result.is_tempered = !weighted;
    if (!weighted && options_.sampler.shows_progress)
      note(fmt::format("Tempering from the flow, since {}", reason_));
    const auto guesses =
        std::span(result.uncorrected).first(std::min<std::size_t>(result.uncorrected.size(), 4000));
    result.corrected =
        weighted ? std::move(*weighted) : options_.sampler.run(exact_, prior_, seed_, workspace, guesses);
    result.corrected.flow = {{"flow_efficiency", result.weights.efficiency},
                             {"flow_largest_weight", result.weights.largest_weight},
                             {"flow_log_bayes_factor", result.weights.evidence.log_value},
                             {"flow_draws", first_draws},
                             {"flow_samples", std::ssize(result.uncorrected)},
                             {"correction", result.is_tempered ? "tempering" : "importance sampling"}};
    if (result.is_tempered)
      result.corrected.diagnostics = result.corrected.diagnostics.with({{"tempered_since", reason_}});
    return result;
  }

 private:
  RandomStream random(Purpose purpose) const { return RandomStream(seed_).fold(purpose); }

  void draw_up_to(Index count) {
    for (Index first = std::ssize(sources_); first < count; first += block) {
      const flows::Draws drawn = draw_(flow_, Key(seed_).fold(first), reading_.context);
      const std::vector<double> points = drawn.values.to_vector();
      const std::vector<double> log_densities = drawn.log_prob.to_vector();
      sources_.resize(first + block);
      log_ratios_.resize(first + block);
      tbb::parallel_for(Index{0}, block, [&](Index row) {
        RandomStream own = random(placing).fold(first + row);
        const auto [source, density] =
            reading_.place(Point(points).subspan(row * reading_.dimensions, reading_.dimensions), own);
        const double log_ratio = std::log(density) - log_densities[row];
        sources_[first + row] = source;
        log_ratios_[first + row] = std::isfinite(log_ratio) ? log_ratio : -HUGE_VAL;
      });
    }
  }

  // Those inside the prior. The paper's flow learns a uniform prior on distance, so its draws are thinned to
  // the real one. Too few to learn anything from count as none.
  std::vector<Index> uncorrected_rows() const {
    const inference::Distribution& distances = prior_["luminosity_distance"];
    std::vector<double> chances(sources_.size());
    for (std::size_t row = 0; row < chances.size(); ++row) {
      if (std::isfinite(log_ratios_[row]))
        chances[row] = reading_.draws_all ? distances.density(sources_[row].luminosity_distance) : 1;
    }
    const double highest = std::ranges::max(chances);
    RandomStream own = random(sketching);
    std::vector<Index> rows;
    for (Index row = 0; row < std::ssize(chances); ++row) {
      if (own.uniform() * highest < chances[row]) rows.push_back(row);
    }
    return rows.size() < 200 ? std::vector<Index>() : rows;
  }

  FastLikelihood first_likelihood(std::span<const Index> rows) {
    const CompletedSamples pilot =
        marginal_.complete(take(sources_, rows.first(64)), exact_, random(checking));
    for (const Parameters& source : pilot.sources) pilot_.push_back(exact_.signal(source));
    const auto best = std::ranges::max_element(pilot.log_likelihood_ratio);
    std::swap(pilot_.front(), pilot_[best - pilot.log_likelihood_ratio.begin()]);
    snr_ = std::sqrt(2 * std::max(*best, 0.0));
    return {marginal_, pilot_, snr_, 3 * FastLikelihood::wanted_error};
  }

  void weigh(const FastLikelihood& fast, Index first) {
    log_weights_.resize(sources_.size());
    tbb::parallel_for(first, std::ssize(sources_), [&](Index row) {
      RandomStream own = random(weighing).fold(row);
      log_weights_[row] = log_ratios_[row];
      if (std::isinf(log_ratios_[row])) return;
      log_weights_[row] += reading_.draws_all ? fast.get().log_likelihood_ratio(sources_[row])
                                              : marginal_.integrate_psi(sources_[row], fast.get(), snr_, own);
    });
  }

  // Checks it against the exact likelihood where the weight lies, and returns whether it had to be refined.
  bool refine_if_off(FastLikelihood& fast) const {
    const std::vector<Index> rows = inference::resample(log_weights_, 500, random(checking));
    const CompletedSamples checked = marginal_.complete(take(sources_, rows), fast.get(), random(checking));
    if (checked.rms_error() <= FastLikelihood::wanted_error) return false;
    fast.refine(checked, std::span(pilot_).first(16));
    return true;
  }

  // Draws on until the rows are worth enough. If that fails, `reason_` says why.
  std::optional<Posterior> importance_sample(const FastLikelihood& fast) {
    const auto samples = static_cast<double>(options_.sampler.samples);
    while (true) {
      const inference::WeightSummary weights = inference::summarise_weights(log_weights_);
      const std::vector<Index> rows =
          inference::resample(log_weights_, rows_per_sample * options_.sampler.samples, random(completing));
      const double needed = 1.3 * samples / weights.efficiency;
      if (weights.evidence.log_value < decisive_log_bayes_factor) {
        reason_ = "it found no clear signal, and looks only at the highest peak";
        return std::nullopt;
      }
      if (worth(rows) >= samples) return conclude(fast, weights, rows);
      const Index done = std::ssize(sources_);
      if (std::max(needed, static_cast<double>(done)) > most_draws_per_sample * samples) {
        reason_ = fmt::format("{} draws are worth only {:.0f}", done, weights.effective_samples);
        return std::nullopt;
      }
      draw_up_to(std::clamp(static_cast<Index>(needed), done + 1, 2 * done));
      weigh(fast, done);
    }
  }

  std::optional<Posterior> conclude(const FastLikelihood& fast, const inference::WeightSummary& weights,
                                    std::span<const Index> rows) {
    CompletedSamples completed = marginal_.complete(take(sources_, rows), fast.get(), random(completing));
    const double error = completed.rms_error();
    if (error > FastLikelihood::allowed_error) {
      reason_ = fmt::format("the heterodyned ln L is off by {:.2g} at its draws", error);
      return std::nullopt;
    }
    inference::Evidence evidence = weights.evidence;
    evidence.log_value += inference::summarise_weights(completed.errors).evidence.log_value;
    Posterior posterior{std::move(completed.sources), std::move(completed.log_likelihood_ratio), evidence,
                        std::min(worth(rows), weights.effective_samples)};
    posterior.diagnostics = {{"converged", true},
                             {"draws", std::ssize(sources_)},
                             {"importance_efficiency", weights.efficiency},
                             {"importance_largest_weight", weights.largest_weight},
                             {"heterodyne_nodes", fast.get().grid().size()},
                             {"heterodyne_error", error},
                             {"heterodyne_refinements", fast.refinements()}};
    posterior.shuffle(random(completing));
    return posterior;
  }

  static flows::Draws draw_block(const flows::Flow& flow, const Key& key, const Tensor& context) {
    return flow.sample_with_log_prob(key, block, context);
  }

  const FlowInference& options_;
  const Likelihood& exact_;
  const SourcePrior& prior_;
  std::uint64_t seed_;
  flows::Flow flow_;
  Compiled<decltype(&draw_block)> draw_{draw_block};
  Reading reading_;
  Coordinates coordinates_;
  MarginalPosterior marginal_;

  std::vector<Parameters> sources_;
  std::vector<double> log_ratios_;  // Of the prior to the flow.
  std::vector<double> log_weights_;
  std::vector<Signal> pilot_;  // Some of the first draws, the best of them first.
  double snr_ = 0;
  std::string reason_;
};

}  // namespace

void FlowInference::declare(Options& options) {
  options.count("--draws", draws, {block, 1e7}, "Draws of the flow from which its efficiency is measured");
  sampler.declare(options);
}

Json FlowInference::to_json() const { return Json{{"draws", draws}}.with(sampler.to_json()); }

FlowPosterior FlowInference::run(const Model& model, const Likelihood& exact, const SourcePrior& prior,
                                 std::uint64_t seed, const Workspace* workspace) const {
  return Run(*this, model, exact, prior, seed).finish(workspace);
}

Json write_flow_posterior(const std::filesystem::path& folder, const FlowPosterior& posterior,
                          const Data& data, const Likelihood& exact, const SourcePrior& prior,
                          const Json& settings) {
  io::write_table(folder / "flow_samples.csv", to_table(posterior.uncorrected));
  return write_posterior(folder, posterior.corrected, data, exact, prior, settings);
}

}  // namespace orrery::app::gw
