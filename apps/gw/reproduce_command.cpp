#include <cmath>

#include <fmt/core.h>

#include "common/run_folder.hpp"
#include "gw/checks.hpp"
#include "gw/commands.hpp"
#include "gw/flow/study.hpp"
#include "gw/gwosc.hpp"
#include "gw/summary.hpp"

namespace orrery::app::gw {
namespace {

// A binary like GW150914, at the distance that gives it the same SNR in this noise, as far as the prior
// allows.
Parameters like_gw150914(const Setup& setup) {
  constexpr double snr = 24;
  Parameters source{.mass_1 = 39,
                    .mass_2 = 33,
                    .a_1 = 0.3,
                    .a_2 = 0.4,
                    .tilt_1 = 1.6,
                    .tilt_2 = 1.8,
                    .phi_12 = 2,
                    .phi_jl = 1,
                    .theta_jn = 2.4,
                    .phase = 1,
                    .ra = 1.9,
                    .dec = -1.25,
                    .psi = 1.2,
                    .geocent_time = setup.conditioning.trigger + 0.02};
  const inference::Distribution& distances = setup.prior["luminosity_distance"];
  source.luminosity_distance =
      std::clamp(std::sqrt(setup.likelihood(setup.silence()).overlap(source).self) / snr,
                 distances.quantile(0.01), distances.quantile(0.3));
  return source;
}

class Reproduce : public Command {
 public:
  void declare(Options& options) override {
    options.choice("--preset", preset_, {"quick", "default", "paper"},
                   "Under a minute, ten minutes, or the paper's network, which needs a GPU");
    options.path("--out", out_, "The folder to write (default runs/gw-PRESET)");
    options.flag("--injection", is_injection_,
                 "Use a simulated event, in the noise of --psd or Advanced LIGO's design");
    options.flag("--force", force_, "Replace the run in that folder");
    options.text("--host", request_.host, "Where GW150914 is fetched from, if there is no --strain");
    data_.declare(options, DataOptions::Kind::optional);
    changes_.declare_training(options);
    options.exclude("--injection", {"--strain"});
  }

  Outcome run(const Context& context) override {
    if (out_.empty()) out_ = fmt::format("runs/gw-{}{}", preset_, is_injection_ ? "-injection" : "");
    data_.set_defaults({.trigger = gw150914_trigger});
    Setup setup{data_.conditioning(), {}, {}, SourcePrior::read({}, data_.conditioning().trigger)};
    std::optional<Parameters> truth;
    const Data data = is_injection_ ? simulate(setup, truth, context.seed) : load();
    setup.psds = data.psds;
    require_usable(setup.prior, setup.likelihood(data.observation));

    const Recipe recipe =
        changes_.over(preset_ == "paper" ? Recipe::paper(preset_) : Recipe::orrery(preset_));
    Study study{data, truth, {setup, recipe}};
    if (preset_ == "quick") study.inference.sampler.samples = 3000;
    const Json results = run_in_folder(out_, study.settings(context.seed), force_, context,
                                       [&](const Workspace& workspace, const std::filesystem::path& draft) {
                                         return study.run(context, draft, workspace);
                                       });
    note_warnings(results["infer"], data);
    return {Json{{"out", out_.string()}}.with(results), summarise_study(results, out_)};
  }

 private:
  Data simulate(Setup setup, std::optional<Parameters>& truth, std::uint64_t seed) const {
    for (const auto& [name, path] : data_.psd_files()) setup.psds[name] = read_psd(path);
    if (setup.psds.empty()) setup.psds = {{"H1", design_psd()}, {"L1", design_psd()}};
    Data data{setup.simulate(truth.emplace(like_gw150914(setup)), RandomStream(seed).fold(~std::uint64_t{0})),
              setup.psds};
    for (const auto& [name, psd] : setup.psds)
      data.noise = data.noise.with({{name, "simulated, from " + psd.source}});
    return data;
  }

  Data load() {
    if (!data_.strain_files().empty()) return data_.load();
    request_.out = out_ / "strain";
    std::vector<std::filesystem::path> files;
    try {
      for (const auto& [name, path] : fetch_event(request_).strain)
        files.emplace_back(name + "=" + path.string());
    } catch (const InputError&) {
      throw;
    } catch (const Error& error) {
      throw Error(
          fmt::format("GW150914 could not be fetched: {}. Give --strain H1=FILE --strain L1=FILE, or "
                      "--injection to run offline",
                      error.what()));
    }
    data_.set_strain(files);
    return data_.load();
  }

  std::string preset_ = "default";
  std::filesystem::path out_;
  DataOptions data_;
  RecipeOptions changes_;
  EventRequest request_{.event = "GW150914", .detectors = "H1,L1"};
  bool is_injection_ = false;
  bool force_ = false;
};

}  // namespace

CommandEntry reproduce_command() {
  return {"gw reproduce", "Reproduce Green & Gair 2020 on GW150914, from strain to report",
          "orrery gw reproduce --injection --preset quick --out runs/quick", make_command<Reproduce>};
}

}  // namespace orrery::app::gw
