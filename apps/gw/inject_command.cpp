#include <cmath>

#include <fmt/format.h>

#include <orrery/physics/gw/injection.hpp>
#include <orrery/physics/gw/likelihood.hpp>

#include "common/progress.hpp"
#include "common/run_folder.hpp"
#include "gw/commands.hpp"
#include "gw/data.hpp"
#include "gw/prior_syntax.hpp"
#include "gw/quantities.hpp"
#include "gw/source_prior.hpp"

namespace orrery::app::gw {
namespace {

namespace fs = std::filesystem;

// `setting` is like "mass_1=36" or "theta_jn=pi/3".
void change(const std::string& setting, Parameters& source) {
  for (const PriorStatement& statement : parse_prior(setting, "--set")) {
    const auto value = statement.kind == "DeltaFunction" && !statement.arguments.empty()
                           ? statement.arguments[0].number
                           : std::nullopt;
    if (!value || !std::isfinite(*value)) statement.reject("give a finite number");
    if (const auto cause = impossibility(statement.name, *value)) statement.reject(*cause);
    const auto field = std::ranges::find(parameter_fields, statement.name, &ParameterField::name);
    if (field != parameter_fields.end()) {
      source.*field->member = *value;
    } else if (statement.name == "chirp_mass") {
      set_masses(source, *value, mass_ratio(source));
    } else if (statement.name == "mass_ratio") {
      set_masses(source, chirp_mass(source), *value);
    } else {
      statement.reject("this is not one of the 15 parameters, chirp_mass or mass_ratio");
    }
  }
}

class Inject : public Command {
 public:
  void declare(Options& options) override {
    options.path("--out", out_, "The folder to write");
    options.flag("--force", force_, "Replace the injection in that folder");
    options.heading("Source");
    options.path("--input", input_, "A table of one row with the 15 parameters; without it they are drawn");
    options.path("--prior", prior_, "The bilby .prior file to draw from (default that of Green & Gair)");
    options.paths("--set", settings_, "NAME=VALUE: change one parameter");
    options.number("--snr", snr_, {0.01, 1e4}, "Move the source to where its network SNR is this");
    options.number("--trigger", trigger_, gps_range, "The GPS time near which a drawn source merges");
    waveform_.declare(options);
    options.heading("Strain");
    options.text("--detectors", detectors_, "Which, such as H1,L1,V1 (default those of --psd, or H1,L1)");
    options.paths("--psd", psds_, "DETECTOR=FILE (default Advanced LIGO's design)");
    options.flag("--zero-noise", zero_noise_, "Write the signal alone");
    options.count("--seconds", seconds_, {4, 4096}, "The length of each file, with the merger in the middle");
    options.count("--sample-rate", rate_, {256, 16384}, "In Hz");
    options.number("--f-min", f_min_, frequency_range, "The signal fades in below this frequency");
    options.require("--out");
    options.exclude("--input", {"--prior", "--trigger"});
  }

  Outcome run(const Context& context) override {
    const RandomStream random(context.seed);
    const auto waveform = waveform_.make();
    const std::map<std::string, Psd> psds = noise();
    Parameters source = choose_source(*waveform, random.fold(0));
    if (snr_) {
      const double snr = snrs(*waveform, source, psds)["network"].number();
      if (snr == 0)
        throw InputError(
            "the signal ends below the band, so no distance gives it that SNR; lower the masses or --f-min");
      change(fmt::format("luminosity_distance={}", source.luminosity_distance * snr / *snr_), source);
    }

    Json settings = Json{{"command", "gw inject"}, {"seed", context.seed}, {"zero-noise", zero_noise_},
                         {"seconds", seconds_},    {"sample-rate", rate_}, {"f-min", f_min_}}
                        .with(waveform_.to_json());
    for (const auto& [name, member] : parameter_fields) settings = settings.with({{name, source.*member}});
    for (const auto& [name, psd] : psds) settings = settings.with({{"psd " + name, fingerprint(psd.values)}});
    const Json results = run_in_folder(
        out_, settings, force_, context, [&](const Workspace&, const std::filesystem::path& draft) {
          Json files;
          for (const auto& [name, psd] : psds)
            files = files.with({{name, simulate(draft, name, psd, *waveform, source, random.fold(name[0]))}});
          io::write_table(draft / "injection.csv", to_table({&source, 1}));
          return Json{
              {"trigger", source.geocent_time}, {"snr", snrs(*waveform, source, psds)}, {"strain", files}};
        });

    std::string data;
    for (const auto& [name, file] : results["strain"].members())
      data += fmt::format("--strain {0}={1} --psd {0}={2} ", name, (out_ / file.text()).string(),
                          (out_ / psd_name(name)).string());
    data += fmt::format("--trigger {}", source.geocent_time);
    warn_if_outside_prior(source);
    return {Json{{"out", out_.string()}, {"data_options", data}}.with(results),
            fmt::format("Simulated {:.1f} + {:.1f} solar masses at {:.0f} Mpc, with network SNR {:.1f}; {} "
                        "has the parameters.\n"
                        "To analyse it: orrery gw sample {} --out DIR\n",
                        source.mass_1, source.mass_2, source.luminosity_distance,
                        results["snr"]["network"].number(), (out_ / "injection.csv").string(),
                        prior_.empty() ? data : data + " --prior " + prior_.string())};
  }

 private:
  static std::string psd_name(const std::string& name) { return fmt::format("PSD_{}.txt", name); }

  // --snr, above all, can move a source out of the prior, and no sampler would then find it.
  void warn_if_outside_prior(const Parameters& source) const {
    const SourcePrior prior = SourcePrior::read(prior_, source.geocent_time);
    const io::Table row = to_table({&source, 1});
    for (const auto& [name, distribution] : prior.joint().parameters()) {
      const double value = row.numbers(name)[0];
      if ((name == "luminosity_distance" || name.find("mass") != std::string::npos) &&
          !distribution.is_fixed() && distribution.density(value) == 0)
        note(fmt::format(
            "Warning: {} is {:.4g}, outside the prior's {} to {}; analyse this event with a wider --prior",
            name, value, distribution.minimum(), distribution.maximum()));
    }
  }

  std::map<std::string, Psd> noise() const {
    std::map<std::string, Psd> psds;
    for (const auto& [name, path] : by_detector("--psd", psds_)) psds[name] = read_psd(path);
    if (detectors_.empty() && !psds.empty()) return psds;
    const std::vector<std::string> names = detector_names(detectors_.empty() ? "H1,L1" : detectors_);
    for (const std::string& name : names) psds.try_emplace(name, design_psd());
    if (psds.size() > names.size()) throw InputError("--psd names a detector that --detectors does not");
    return psds;
  }

  Parameters choose_source(const Waveform& waveform, RandomStream random) const {
    Parameters source;
    if (input_.empty()) {
      source = SourcePrior::read(prior_, trigger_).draw(random);
      if (!waveform.precesses()) {
        for (double* tilt : {&source.tilt_1, &source.tilt_2})
          *tilt = std::cos(*tilt) > 0 ? 0 : std::numbers::pi;
      }
    } else {
      const std::vector<Parameters> rows = read_sources(input_, parameter_fields, waveform).sources;
      if (rows.size() != 1)
        throw InputError(fmt::format("{} has {} rows; an injection takes one", input_.string(), rows.size()));
      source = rows[0];
    }
    for (const fs::path& setting : settings_) change(setting, source);
    return source;
  }

  // Optimal ones, from --f-min up to 1024 Hz.
  Json snrs(const Waveform& waveform, const Parameters& source,
            const std::map<std::string, Psd>& psds) const {
    const FrequencyGrid grid = FrequencyGrid::uniform(f_min_, std::min(1024.0, rate_ / 2.0), 0.125);
    const Polarisations wave = waveform(source, grid);
    const WaveFrame frame(source.ra, source.dec, source.psi, sidereal_time(source.geocent_time));
    Json each;
    double network = 0;
    for (const auto& [name, psd] : psds) {
      const auto strain = project(wave, grid, detector(name).response(frame));
      const std::vector<double> noise = psd.on(grid);
      double squared = 0;
      for (Index bin = 0; bin < grid.size(); ++bin)
        squared += 4 * grid.step() * std::norm(strain[bin]) / noise[bin];
      each = each.with({{name, std::sqrt(squared)}});
      network += squared;
    }
    return each.with({{"network", std::sqrt(network)}});
  }

  // Returns the name of the strain's file.
  std::string simulate(const fs::path& folder, const std::string& name, const Psd& psd,
                       const Waveform& waveform, const Parameters& source, const RandomStream& random) const {
    Strain strain{std::floor(source.geocent_time) - std::floor(seconds_ / 2.0), static_cast<double>(rate_),
                  std::vector<double>(static_cast<std::size_t>(seconds_) * rate_), name};
    if (!zero_noise_) add_noise(strain, psd, random);
    add_signal(strain, detector(name), waveform, source, f_min_);
    const std::string file =
        fmt::format("{}-{}_SIMULATED-{:.0f}-{}.hdf5", name[0], name, strain.start, seconds_);
    write_strain(folder / file, strain, "Simulated strain, from orrery gw inject");
    write_psd(folder / psd_name(name), psd);
    return file;
  }

  fs::path out_;
  fs::path input_;
  fs::path prior_;
  std::vector<fs::path> settings_;
  std::vector<fs::path> psds_;
  std::optional<double> snr_;
  double trigger_ = 1126259462.391;
  WaveformChoice waveform_;
  std::string detectors_;
  int seconds_ = 32;
  int rate_ = 4096;
  double f_min_ = 20;
  bool zero_noise_ = false;
  bool force_ = false;
};

}  // namespace

CommandEntry inject_command() {
  return {"gw inject", "Simulate an event, in GWOSC's file format",
          "orrery gw inject --set chirp_mass=30 --snr 20 --out event", make_command<Inject>};
}

}  // namespace orrery::app::gw
