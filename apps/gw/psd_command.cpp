#include <fmt/format.h>

#include "common/run_folder.hpp"
#include "gw/commands.hpp"
#include "gw/data.hpp"
#include "gw/figures.hpp"

namespace orrery::app::gw {
namespace {

Figure noise_plot(const std::map<std::string, NoiseEstimate>& estimates, const FrequencyGrid& grid) {
  Figure figure{"psd", "The amplitude spectral density of the noise."};
  const std::vector<double>& frequencies = grid.powers().f;
  figure.data.add("frequency", std::vector(frequencies.begin(), frequencies.begin() + grid.size()));
  std::vector<std::string> curves;
  for (const auto& [name, estimate] : estimates) {
    figure.data.add(name, estimate.psd.on(grid));
    curves.push_back(
        fmt::format(R"(data using "frequency":(sqrt(column("{0}"))) with lines lc '{1}' title '{0}')", name,
                    series_colours.at(curves.size())));
  }
  figure.script = fmt::format(
      "set logscale xy\nset xtics (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000)\nset xlabel "
      "'Frequency (Hz)'\nset ylabel 'Strain per √Hz'\nset format y '%.0e'\nplot "
      "[{}:{}] {}\n",
      grid[0], grid[grid.size() - 1], fmt::join(curves, ", \\\n  "));
  return figure;
}

class Estimate : public Command {
 public:
  void declare(Options& options) override {
    data_.declare(options, DataOptions::Kind::strain_only);
    options.path("--out", out_, "The folder for PSD_H1.txt and so on");
    options.require("--out");
  }

  Outcome run(const Context& context) override {
    const FrequencyGrid grid = data_.conditioning().grid();
    const OutputLock lock = prepare_folder(out_);
    const auto estimates = data_.estimate_all();
    const Figure figure = noise_plot(estimates, grid);
    const auto file_of = [](const std::string& detector) { return fmt::format("PSD_{}.txt", detector); };
    replace_files(lock, context, [&](const std::filesystem::path& draft) {
      for (const auto& [name, estimate] : estimates) write_psd(draft / file_of(name), estimate.psd);
      draw(figure, draft);
    });
    Outcome outcome{{{"out", out_.string()}}};
    for (const auto& [name, estimate] : estimates) {
      const std::filesystem::path path = out_ / file_of(name);
      outcome.json = outcome.json.with({{name, Json{{"file", path.string()},
                                                    {"segments", estimate.segments},
                                                    {"seconds", estimate.seconds},
                                                    {"smoothed", estimate.is_smoothed}}}});
      outcome.text += fmt::format("Wrote {}: {}.\n", path.string(), describe(estimate));
    }
    return outcome;
  }

 private:
  DataOptions data_;
  std::filesystem::path out_;
};

}  // namespace

CommandEntry psd_command() {
  return {"gw psd", "Estimate each detector's noise from the strain around an event",
          "orrery gw psd --strain H1=H.hdf5 --strain L1=L.hdf5 --trigger 1126259462.391 --out noise",
          make_command<Estimate>};
}

}  // namespace orrery::app::gw
