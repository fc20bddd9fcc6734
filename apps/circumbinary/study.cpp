#include "circumbinary/study.hpp"

#include <algorithm>

#include <fmt/core.h>

#include <orrery/core/philox.hpp>

#include "circumbinary/figures.hpp"
#include "circumbinary/population.hpp"
#include "circumbinary/prediction.hpp"
#include "circumbinary/published.hpp"
#include "circumbinary/training.hpp"

namespace orrery::app::circumbinary {
namespace {

// The paper tests on a wider envelope than it trains on.
constexpr double test_envelope = 1.0 / 3;

struct TrainedNetwork {
  Contender contender;
  Model model;
};

// One of the paper's two cases.
struct Case {
  std::string key;
  std::string title;
  std::optional<double> mu;
  std::int64_t training_systems = 0;
  std::vector<TrainedNetwork> networks;
  Json scores;
};

class Study {
 public:
  Study(const Preset& preset, const Context& context, const std::filesystem::path& folder,
        const Workspace& workspace)
      : preset_(preset),
        context_(context),
        folder_(folder),
        workspace_(workspace),
        report_(folder, "The stability of circumbinary planets") {}

  Json run(std::span<const TestFile> test_files) {
    Case general = work_through({"general", "General case", std::nullopt, preset_.general_systems});
    Case slice = work_through({"slice", "Slice mu = 0.1", paper_least_mu, preset_.slice_systems});
    general.scores = with_published_general_scores(general.scores);
    slice.scores = with_published_slice_scores(slice.scores);

    report_summary(general);
    report_maps(slice);
    report_case(general);
    report_case(slice);
    std::vector<Json> file_results;
    for (const TestFile& file : test_files) {
      const bool on_slice = std::ranges::all_of(file.contest.systems(),
                                                [&](const System& system) { return system.mu == slice.mu; });
      file_results.push_back(report_test_file(file, on_slice ? slice : general, file_results.size() + 1));
    }
    report_training({&general, &slice});
    report_.write();
    return {{general.key, results_of(general)}, {slice.key, results_of(slice)}, {"tests", file_results}};
  }

 private:
  // Each set of systems has a seed of its own, so none repeats another.
  std::uint64_t next_seed() { return philox(context_.seed, sets_made_++, 1)[0]; }

  LabelledSystems simulate(std::vector<System> systems, const std::string& label, bool labels_only) {
    return Simulation{.seed = next_seed(), .labels_only = labels_only, .context = &context_}.run(
        std::move(systems), label, &workspace_);
  }

  LabelledSystems simulate_table(const Case& study, const std::string& purpose, std::int64_t count,
                                 double envelope, bool labels_only) {
    Population population{.envelope = envelope};
    if (study.mu) population.given.items.push_back({&quantity_named("mu"), {.parameters = {*study.mu}}});
    auto systems = population.draw(0, count, next_seed()).systems();
    LabelledSystems labelled =
        simulate(std::move(systems), fmt::format("{}: {} systems", study.title, purpose), labels_only);
    io::write_table(folder_ / fmt::format("{}_{}.csv", study.key, purpose),
                    with_labels(to_table(labelled.systems), labelled));
    return labelled;
  }

  void train(Case& study, const Contender& contender, const Recipe& recipe, const LabelledSystems& data) {
    const std::string file = fmt::format("{}_{}.safetensors", study.key, contender.key);
    const Model model = Training{.recipe = recipe, .seed = context_.seed, .context = &context_}.run(
        data, fmt::format("{}: {}", study.title, contender.title), workspace_ / file);
    model.save(folder_ / file);
    study.networks.push_back({contender, model});
  }

  Predictions predict(const Model& model, std::span<const System> systems) const {
    return Predictor{{model}, model.horizon, context_.seed, &context_}(systems);
  }

  Json score(const Case& study, Contest contest) const {
    for (const auto& [contender, model] : study.networks)
      contest.enter(contender, predict(model, contest.systems()).probability);
    return contest.scores();
  }

  Case work_through(Case study) {
    const LabelledSystems data =
        simulate_table(study, "training", study.training_systems, paper_envelope, false);
    train(study, contender::paper_recipe, Recipe::paper(data.systems), data);
    train(study, contender::orrery, Recipe::orrery(data.systems), data);
    study.scores =
        score(study, Contest(simulate_table(study, "test", preset_.test_systems, test_envelope, true)));
    return study;
  }

  static Json results_of(const Case& study) {
    Json networks;
    for (const auto& [contender, model] : study.networks)
      networks = networks.with({{contender.key, model.settings.with(model.results)}});
    return {{"training_systems", study.training_systems}, {"scores", study.scores}, {"networks", networks}};
  }

  void report_summary(const Case& general) {
    const auto accuracies = [&](const Contender& contender) {
      return fmt::format("{:.3f} and {:.3f}", score_of(general.scores["0.2"], contender, "accuracy"),
                         score_of(general.scores["0.05"], contender, "accuracy"));
    };
    report_.paragraph(
        "A reproduction of Lam & Kipping 2018 (arXiv:1801.03955). A planet starts on a circular orbit of "
        "radius a around a binary star of eccentricity e, whose lighter star has the share mu of the mass. "
        "The system is stable if the planet stays bound for 10,000 binary periods from each of ten random "
        "starting angles. A network learns that label near the Holman-Wiegert line; beyond 20% from the "
        "line, the side decides.");
    report_.paragraph(
        fmt::format("Within 20% and 5% of the line, Orrery's network has the accuracies {}. The paper's "
                    "predictions have {}, and the line alone {}.",
                    accuracies(contender::orrery), accuracies(contender::published),
                    accuracies(contender::holman_wiegert)));
    report_.table(accuracy_grid(general.scores));
    report_.paragraph(
        "The paper's predictions are those that its authors published, scored on their test set. The rest "
        "are scored on ours, which is drawn in the same way. The orbits are chaotic, so the labels "
        "themselves are noisy: two simulations of a system within 5% of the line agree only nine times in "
        "ten.");
  }

  void report_maps(const Case& slice) {
    report_.heading("Maps");
    report_.figure(stability_map(simulate(stability_map_grid(preset_.map_side), "Stability map", false)));
    const LabelledSystems grid = simulate(island_map_grid(preset_.map_side), "Map of the islands", true);
    std::vector<GridPrediction> predictions;
    predictions.reserve(slice.networks.size());
    for (const auto& [contender, model] : slice.networks)
      predictions.push_back({contender, predict(model, grid.systems).stable()});
    report_.figure(island_map(grid, predictions));
  }

  void report_scores(const std::string& name, const std::string& introduction, const Json& scores) {
    report_.paragraph(fmt::format("{} {}", introduction, scores_legend));
    report_.figure(scores_figure("scores_" + name, scores));
    report_.table(full_scores_grid(scores));
  }

  void report_case(const Case& study) {
    report_.heading(study.title);
    report_scores(study.key,
                  fmt::format("Trained on {} simulated systems, and tested on {} others.",
                              study.training_systems, preset_.test_systems),
                  study.scores);
  }

  Json report_test_file(const TestFile& file, const Case& study, std::size_t number) {
    const Json scores = score(study, file.contest);
    report_.heading("On " + file.name);
    report_scores(fmt::format("test{}", number),
                  fmt::format("{}, on labels that played no part in training.", study.title), scores);
    return {{"file", file.name}, {"case", study.key}, {"scores", scores}};
  }

  void report_training(std::initializer_list<const Case*> cases) {
    Grid grid{{"Network", "Layers", "Parameters", "Epochs", "Best epoch"}};
    std::vector<LossCurve> curves;
    for (const Case* study : cases) {
      for (const auto& [contender, model] : study->networks) {
        const std::string title = fmt::format("{}: {}", study->title, contender.title);
        curves.push_back({title, model.results["history"]});
        grid.push_back(
            {title, fmt::format("{} x {}", model.settings["depth"].dump(), model.settings["width"].dump()),
             model.results["parameters"].dump(), model.settings["epochs"].dump(),
             model.results["best_epoch"].dump()});
      }
    }
    report_.heading("Training");
    report_.table(grid);
    report_.figure(loss_curves(curves));
  }

  const Preset& preset_;
  const Context& context_;
  std::uint64_t sets_made_ = 0;
  std::filesystem::path folder_;
  const Workspace& workspace_;
  Report report_;
};

}  // namespace

Preset Preset::named(const std::string& name) {
  if (name == "quick")
    return {.slice_systems = 4'000, .general_systems = 10'000, .test_systems = 4'000, .map_side = 50};
  if (name == "paper")
    return {.slice_systems = 100'000, .general_systems = 1'000'000, .test_systems = 100'000, .map_side = 300};
  return {.slice_systems = 30'000, .general_systems = 80'000, .test_systems = 25'000, .map_side = 130};
}

Json reproduce_study(const Preset& preset, const Context& context, std::span<const TestFile> test_files,
                     const std::filesystem::path& folder, const Workspace& workspace) {
  return Study(preset, context, folder, workspace).run(test_files);
}

}  // namespace orrery::app::circumbinary
