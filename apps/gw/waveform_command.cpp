#include <fmt/core.h>
#include <tbb/parallel_for.h>

#include <orrery/core/io/file.hpp>
#include <orrery/core/io/npy.hpp>

#include "common/progress.hpp"
#include "common/workspace.hpp"
#include "gw/commands.hpp"
#include "gw/data.hpp"
#include "gw/quantities.hpp"

namespace orrery::app::gw {
namespace {

class Evaluate : public Command {
 public:
  void declare(Options& options) override {
    options.path("--input", input_, "A table of binaries, with bilby's column names");
    options.path("--out", out_, "The .npy to write: rows x bins x (Re h+, Im h+, Re hx, Im hx)");
    waveform_.declare(options);
    options.number("--f-min", f_min_, frequency_range, "The first frequency, in Hz");
    options.number("--f-max", f_max_, frequency_range, "The last");
    options.number("--df", step_, {1e-6, 1e4}, "Their spacing");
    options.require("--input");
    options.require("--out");
  }

  Outcome run(const Context& /*context*/) override {
    constexpr Index most_bytes = 4 * io::gibibyte;
    prepare_file(out_, {&input_, 1});
    const auto waveform = waveform_.make();
    const FrequencyGrid grid = FrequencyGrid::uniform(f_min_, f_max_, step_);
    const std::vector<Parameters> sources = read_sources(input_, waveform_fields, *waveform).sources;
    const Index rows = std::ssize(sources);
    if (rows * grid.size() > most_bytes / 32)
      throw InputError(
          fmt::format("{} rows of {} bins would pass the limit of 4 GiB; split the table, or raise --df",
                      rows, grid.size()));

    const Stopwatch stopwatch;
    const BlankTensor array = blank_tensor({rows, grid.size(), 4}, float64);
    tbb::parallel_for(Index{0}, rows, [&](Index row) {
      thread_local Polarisations wave;
      waveform->evaluate(sources[row], grid, wave);
      double* next = &array.elements<double>()[row * grid.size() * 4];
      for (Index bin = 0; bin < grid.size(); ++bin) {
        for (const double part :
             {wave.plus_real[bin], wave.plus_imag[bin], wave.cross_real[bin], wave.cross_imag[bin]})
          *next++ = part;
      }
    });
    const double seconds = stopwatch.seconds();
    io::save_npy(out_, array.tensor);
    return {Json{{"out", out_.string()},
                 {"rows", rows},
                 {"bins", grid.size()},
                 {"f_first", grid[0]},
                 {"df", step_},
                 {"compute_seconds", seconds}},
            is_stream(out_) ? ""
                            : fmt::format("Wrote {} waveforms of {} bins, from {} Hz, to {}.\n", rows,
                                          grid.size(), grid[0], out_.string())};
  }

 private:
  std::filesystem::path input_;
  std::filesystem::path out_;
  WaveformChoice waveform_;
  double f_min_ = 20;
  double f_max_ = 1024;
  double step_ = 0.125;
};

}  // namespace

CommandEntry waveform_command() {
  return {"gw waveform", "Compute the waveforms of a table of binaries",
          "orrery gw waveform --approximant IMRPhenomPv2 --input binaries.csv --out waves.npy",
          make_command<Evaluate>};
}

}  // namespace orrery::app::gw
