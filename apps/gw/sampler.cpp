#include "gw/sampler.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/core.h>

#include <orrery/ml/inference/mixture.hpp>

#include "gw/checkpoints.hpp"
#include "gw/fast_likelihood.hpp"
#include "gw/search.hpp"

namespace orrery::app::gw {
namespace {

using inference::Chains;
using inference::Samples;

constexpr int runs = 4;
// Each chain must then be worth 2.5 samples, which it can be only by forgetting where tempering left it.
constexpr int samples_per_particle = 10;
constexpr int most_attempts = 4;
constexpr double faint_snr = 11;

enum Purpose { searching, exploring, checking, extending, completing, weighing };

Samples thinned(const Samples& samples, Index count) {
  std::vector<Index> rows(std::min(count, samples.size()));
  for (Index row = 0; row < std::ssize(rows); ++row) rows[row] = row * samples.size() / std::ssize(rows);
  return samples.take(rows);
}

class Run {
 public:
  Run(const Sampler& options, const Likelihood& exact, const SourcePrior& prior, std::uint64_t seed,
      const Workspace* workspace, std::span<const Parameters> guesses)
      : options_(options),
        exact_(exact),
        guesses_(guesses),
        random_(seed),
        checkpoints_(workspace),
        coordinates_(prior, exact),
        search_(exact, prior, coordinates_, random_.fold(searching)),
        marginal_(exact, prior, coordinates_),
        fast_(marginal_, search_.typical_signals(64, search_.temperature()), search_.snr(),
              FastLikelihood::rough_error, search_.alignment().band) {
    coordinates_.align(search_.alignment());
  }

  Posterior finish() {
    Chains chains;
    for (int attempt = 0; attempt < most_attempts; ++attempt) {
      chains = explore(attempt);
      const CompletedSamples checked = complete(thinned(chains.samples, 500), checking);
      fast_.refine(checked, search_.typical_signals(16, 2));
      if (checked.rms_error() <= FastLikelihood::rough_error) break;
    }
    CompletedSamples completed;
    for (int attempt = 0;; ++attempt) {
      chains = extend(std::move(chains), attempt);
      completed = complete(chains.samples, completing);
      if (completed.rms_error() <= FastLikelihood::allowed_error || attempt + 1 == most_attempts) break;
      fast_.refine(completed, search_.typical_signals(16, 2));
      chains.spacing = 0;
    }
    return conclude(chains, std::move(completed));
  }

 private:
  CompletedSamples complete(const Samples& samples, Purpose purpose) const {
    return marginal_.complete(marginal_.sources(samples, fast_.get()), fast_.get(), random_.fold(purpose));
  }

  inference::Tempered temper(const inference::Target& target, const inference::Proposal& start, int attempt,
                             int run, Progress* progress) const {
    const std::string name = fmt::format("run-{}-{}", attempt, run);
    if (const auto saved = checkpoints_.find_run(name)) return *saved;
    const auto show = [&](double beta) {
      // Steps in beta grow about geometrically.
      if (progress != nullptr) progress->update(std::llround(100 * (run + std::pow(beta, 0.25))));
    };
    const inference::Tempered tempered = inference::temper(
        target, {.particles = options_.samples / samples_per_particle, .start = &start, .on_step = show},
        random_.fold(exploring).fold(attempt).fold(run));
    checkpoints_.save(name, tempered);
    return tempered;
  }

  // A faint signal outweighs the noise only near beta = 1, when few particles are left near it. So a run that
  // is held to the search's peak goes first, and shows the others where it is.
  inference::Mixture scout(const inference::Target& target, const GuidedStart& guided, int attempt) const {
    inference::Target at_peak = target;
    at_peak.log_density = [&](Point point) {
      return guided.is_at_peak(point) ? target.log_density(point) : NAN;
    };
    return {temper(at_peak, guided, attempt, runs, nullptr).samples, target.periodic,
            random_.fold(exploring)};
  }

  Chains explore(int attempt) {
    const inference::Target target = marginal_.target(fast_.get());
    const GuidedStart guided(search_, exact_, coordinates_);
    const auto with_guesses = [&](const inference::Proposal& start) {
      if (guesses_.empty()) return explore_from(start, target, attempt);
      // Half, so that the first step in temperature cannot afford to lose all the others.
      const inference::Mixture guessed(marginal_.locate(guesses_), target.periodic, random_.fold(exploring));
      return explore_from(inference::Either(0.5, guessed, start), target, attempt);
    };
    if (search_.snr() > faint_snr) return with_guesses(guided);
    return with_guesses(inference::Either(0.25, scout(target, guided, attempt), guided));
  }

  Chains explore_from(const inference::Proposal& start, const inference::Target& target, int attempt) {
    const auto progress = options_.progress("Tempering", Index{runs} * 100);
    std::vector<Samples> populations;
    run_evidences_.clear();
    for (int run = 0; run < runs; ++run) {
      const inference::Tempered tempered = temper(target, start, attempt, run, progress.get());
      populations.push_back(tempered.samples);
      run_evidences_.emplace_back(tempered.log_evidence);
    }
    return Chains::pool(populations);
  }

  inference::Extension goal() const {
    return {.effective_samples = static_cast<double>(options_.samples), .most_moves = options_.most_moves};
  }

  Chains extend(Chains chains, int attempt) const {
    const std::string name = fmt::format("chains-{}", attempt);
    const auto progress = options_.progress("Sampling", options_.samples);
    inference::Extension extension = goal();
    extension.on_stage = [&](const Chains& reached, const inference::Convergence& state) {
      checkpoints_.save(name, reached);
      if (progress)
        progress->update(std::min<Index>(std::llround(state.effective_samples), options_.samples),
                         "effective samples");
    };
    return inference::extend(marginal_.target(fast_.get()),
                             checkpoints_.find_chains(name).value_or(std::move(chains)), extension,
                             random_.fold(extending).fold(attempt));
  }

  Posterior conclude(const Chains& chains, CompletedSamples completed) const {
    const inference::Convergence state = inference::diagnose(chains);
    auto [evidence, weights] = inference::estimate_evidence(
        marginal_.target(fast_.get()), chains, 5 * chains.samples.size(), random_.fold(weighing));
    evidence.log_value += inference::summarise_weights(completed.errors).evidence.log_value;
    const double error = completed.rms_error();

    Posterior posterior{std::move(completed.sources), std::move(completed.log_likelihood_ratio), evidence,
                        state.effective_samples};
    posterior.diagnostics = {{"converged", goal().is_met(state) && error <= FastLikelihood::allowed_error},
                             {"search_snr", search_.snr()},
                             {"run_log_bayes_factors", run_evidences_},
                             {"divergence_between_runs", state.divergence},
                             {"moves_per_chain", chains.moves},
                             {"heterodyne_nodes", fast_.get().grid().size()},
                             {"heterodyne_error", error},
                             {"heterodyne_refinements", fast_.refinements()},
                             {"importance_efficiency", weights.efficiency},
                             {"importance_largest_weight", weights.largest_weight},
                             {"importance_log_bayes_factor", weights.evidence.log_value}};
    if (!goal().is_met(state))
      posterior.warnings.push_back(
          fmt::format("the sampler stopped after {} moves with {:.0f} effective samples, and its runs {}; "
                      "raise --max-moves",
                      chains.moves, state.effective_samples, state.runs_agree ? "agree" : "still disagree"));
    if (error > FastLikelihood::allowed_error)
      posterior.warnings.push_back(fmt::format(
          "the heterodyned ln L is still off by {:.2g} after {} refinements", error, fast_.refinements()));
    // In the chains' order, the first rows would all be one run's.
    posterior.shuffle(random_.fold(completing));
    return posterior;
  }

  const Sampler& options_;
  const Likelihood& exact_;
  std::span<const Parameters> guesses_;
  RandomStream random_;
  Checkpoints checkpoints_;
  Coordinates coordinates_;
  Search search_;
  MarginalPosterior marginal_;
  FastLikelihood fast_;
  std::vector<Json> run_evidences_;
};

}  // namespace

void Posterior::shuffle(RandomStream random) {
  for (Index row = std::ssize(sources) - 1; row > 0; --row) {
    const Index other = random.index(row + 1);
    std::swap(sources[row], sources[other]);
    std::swap(log_likelihood_ratio[row], log_likelihood_ratio[other]);
  }
}

void Sampler::declare(Options& options) {
  options.count("--samples", samples, {2000, 1e6}, "Independent samples that the posterior must be worth");
  options.count("--max-moves", most_moves, {5, 1e9},
                "Stop short of that after this many moves of each chain");
}

std::unique_ptr<Progress> Sampler::progress(const std::string& label, Index total) const {
  return shows_progress ? std::make_unique<Progress>(label, total) : nullptr;
}

Json Sampler::to_json() const { return {{"samples", samples}, {"max-moves", most_moves}}; }

Posterior Sampler::run(const Likelihood& exact, const SourcePrior& prior, std::uint64_t seed,
                       const Workspace* workspace, std::span<const Parameters> guesses) const {
  return Run(*this, exact, prior, seed, workspace, guesses).finish();
}

}  // namespace orrery::app::gw
