#include "gw/sampler.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/core.h>

#include <orrery/ml/inference/mixture.hpp>

#include "common/progress.hpp"
#include "gw/checkpoints.hpp"
#include "gw/marginal_posterior.hpp"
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
// Errors in ln L, as root mean squares over the samples. At the last of them, weighting the samples by the
// exact likelihood would keep 99.75% of their worth.
constexpr double rough_error = 0.5;
constexpr double wanted_error = 0.02;
constexpr double allowed_error = 0.05;

enum Purpose { searching, exploring, checking, extending, completing, weighing };

Samples thinned(const Samples& samples, Index count) {
  std::vector<Index> rows(std::min(count, samples.size()));
  for (Index row = 0; row < std::ssize(rows); ++row) rows[row] = row * samples.size() / std::ssize(rows);
  return samples.take(rows);
}

class Run {
 public:
  Run(const Sampler& options, const Likelihood& exact, const SourcePrior& prior, std::uint64_t seed,
      const Workspace* workspace)
      : options_(options),
        exact_(exact),
        random_(seed),
        checkpoints_(workspace),
        coordinates_(prior, exact),
        search_(exact, prior, coordinates_, random_.fold(searching)),
        marginal_(exact, prior, coordinates_),
        fast_(heterodyned(search_.typical_signals(64, search_.temperature()), rough_error / 3)) {
    coordinates_.align(search_.alignment());
  }

  Posterior finish() {
    Chains chains;
    for (int attempt = 0; attempt < most_attempts; ++attempt) {
      chains = explore(attempt);
      const CompletedSamples checked = check(chains.samples);
      refine(checked, chains.samples);
      if (checked.rms_error() <= rough_error) break;
    }
    CompletedSamples completed;
    for (int attempt = 0;; ++attempt) {
      chains = extend(std::move(chains), attempt);
      completed = marginal_.complete(chains.samples, fast_, random_.fold(completing));
      if (completed.rms_error() <= allowed_error || attempt + 1 == most_attempts) break;
      refine(completed, chains.samples);
      chains.spacing = 0;
    }
    return conclude(chains, std::move(completed));
  }

 private:
  Likelihood heterodyned(const std::vector<Signal>& typical, double error) const {
    // Noise turns an error in the waveform into one in ln L that grows as the SNR, and the signal itself, to
    // a lesser degree, as its square.
    const double snr = search_.snr();
    return exact_.heterodyned(typical, error / std::max({5.0, snr, snr * snr / 15}),
                              search_.alignment().band);
  }

  CompletedSamples check(const Samples& samples) const {
    return marginal_.complete(thinned(samples, 500), fast_, random_.fold(checking));
  }

  // Builds the fast likelihood anew about the samples, with a voice for those where it was worst, and then
  // tightens it until it passes.
  void refine(const CompletedSamples& known, const Samples& samples) {
    constexpr Index spread = 96;
    constexpr Index worst = 16;
    const auto best =
        std::ranges::max_element(known.log_likelihood_ratio) - known.log_likelihood_ratio.begin();
    std::vector<Signal> typical{exact_.signal(known.sources[best])};
    std::vector<Index> rows(known.sources.size());
    std::iota(rows.begin(), rows.end(), 0);
    std::ranges::sort(rows, std::greater{}, [&](Index row) { return std::abs(known.errors[row]); });
    for (Index pick = 0; pick < spread + worst; ++pick)
      typical.push_back(exact_.signal(
          known.sources[rows[pick < worst ? pick : (pick - worst) * std::ssize(rows) / spread]]));
    std::ranges::copy(search_.typical_signals(16, 2), std::back_inserter(typical));

    double error = 4 * wanted_error / std::pow(2, refinements_++);
    do {
      fast_ = heterodyned(typical, error);
      error /= 4;
    } while (check(samples).rms_error() > wanted_error && error > 1e-9);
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
    const inference::Target target = marginal_.target(fast_);
    const GuidedStart guided(search_, exact_, coordinates_);
    if (search_.snr() > faint_snr) return explore_from(guided, target, attempt);
    return explore_from(inference::Either(0.25, scout(target, guided, attempt), guided), target, attempt);
  }

  Chains explore_from(const inference::Proposal& start, const inference::Target& target, int attempt) {
    Progress progress("Tempering", runs * 100);
    std::vector<Samples> populations;
    run_evidences_.clear();
    for (int run = 0; run < runs; ++run) {
      const inference::Tempered tempered = temper(target, start, attempt, run, &progress);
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
    Progress progress("Sampling", options_.samples);
    inference::Extension extension = goal();
    extension.on_stage = [&](const Chains& reached, const inference::Convergence& state) {
      checkpoints_.save(name, reached);
      progress.update(std::min<Index>(std::llround(state.effective_samples), options_.samples),
                      "effective samples");
    };
    return inference::extend(marginal_.target(fast_),
                             checkpoints_.find_chains(name).value_or(std::move(chains)), extension,
                             random_.fold(extending).fold(attempt));
  }

  Posterior conclude(const Chains& chains, CompletedSamples completed) const {
    const inference::Convergence state = inference::diagnose(chains);
    auto [evidence, weights] = inference::estimate_evidence(
        marginal_.target(fast_), chains, 5 * chains.samples.size(), random_.fold(weighing));
    evidence.log_value += inference::summarise_weights(completed.errors).evidence.log_value;
    const double error = completed.rms_error();

    Posterior posterior{std::move(completed.sources), std::move(completed.log_likelihood_ratio), evidence,
                        state.effective_samples};
    posterior.diagnostics = {{"converged", goal().is_met(state) && error <= allowed_error},
                             {"search_snr", search_.snr()},
                             {"run_log_bayes_factors", run_evidences_},
                             {"divergence_between_runs", state.divergence},
                             {"moves_per_chain", chains.moves},
                             {"heterodyne_nodes", fast_.grid().size()},
                             {"heterodyne_error", error},
                             {"heterodyne_refinements", refinements_},
                             {"importance_efficiency", weights.efficiency},
                             {"importance_largest_weight", weights.largest_weight},
                             {"importance_log_bayes_factor", weights.evidence.log_value}};
    if (!goal().is_met(state))
      posterior.warnings.push_back(
          fmt::format("the sampler stopped after {} moves with {:.0f} effective samples, and its runs {}; "
                      "raise --max-moves",
                      chains.moves, state.effective_samples, state.runs_agree ? "agree" : "still disagree"));
    if (error > allowed_error)
      posterior.warnings.push_back(fmt::format(
          "the heterodyned ln L is still off by {:.2g} after {} refinements", error, refinements_));
    // In the chains' order, the first rows would all be one run's.
    RandomStream shuffle = random_.fold(completing);
    for (Index row = std::ssize(posterior.sources) - 1; row > 0; --row) {
      const Index other = shuffle.index(row + 1);
      std::swap(posterior.sources[row], posterior.sources[other]);
      std::swap(posterior.log_likelihood_ratio[row], posterior.log_likelihood_ratio[other]);
    }
    return posterior;
  }

  const Sampler& options_;
  const Likelihood& exact_;
  RandomStream random_;
  Checkpoints checkpoints_;
  Coordinates coordinates_;
  Search search_;
  MarginalPosterior marginal_;
  Likelihood fast_;
  int refinements_ = 0;
  std::vector<Json> run_evidences_;
};

}  // namespace

void Sampler::declare(Options& options) {
  options.count("--samples", samples, {2000, 1e6}, "Independent samples that the posterior must be worth");
  options.count("--max-moves", most_moves, {5, 1e9},
                "Stop short of that after this many moves of each chain");
}

Json Sampler::to_json() const { return {{"samples", samples}, {"max-moves", most_moves}}; }

Posterior Sampler::run(const Likelihood& exact, const SourcePrior& prior, std::uint64_t seed,
                       const Workspace* workspace) const {
  return Run(*this, exact, prior, seed, workspace).finish();
}

}  // namespace orrery::app::gw
