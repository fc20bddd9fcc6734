#include <algorithm>

#include <fmt/core.h>
#include <tbb/parallel_for.h>

#include <orrery/core/io/file.hpp>
#include <orrery/core/io/npy.hpp>
#include <orrery/core/threads.hpp>

#include "common/progress.hpp"
#include "common/wording.hpp"
#include "common/workspace.hpp"
#include "gw/commands.hpp"
#include "gw/data.hpp"
#include "gw/quantities.hpp"

namespace orrery::app::gw {
namespace {

void fill_row(const Waveform& waveform, const Parameters& source, const FrequencyGrid& grid, double* row) {
  thread_local Polarisations wave;
  waveform.evaluate(source, grid, wave);
  for (Index bin = 0; bin < grid.size(); ++bin) {
    row[4 * bin] = wave.plus_real[bin];
    row[4 * bin + 1] = wave.plus_imag[bin];
    row[4 * bin + 2] = wave.cross_real[bin];
    row[4 * bin + 3] = wave.cross_imag[bin];
  }
}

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
    const OutputLock lock = prepare_file(out_);
    const auto waveform = waveform_.make();
    const FrequencyGrid grid = FrequencyGrid::uniform(f_min_, f_max_, step_);
    const std::vector<Parameters> sources = read_sources(input_, waveform_fields, *waveform).sources;
    const Index rows = std::ssize(sources);

    io::OutputFile file(out_);
    io::write_npy_header(file, {rows, grid.size(), 4}, float64);
    // Rows go out in batches that stay in the cache.
    const Index row_size = 4 * grid.size();
    const Index batch = std::max<Index>(io::mebibyte / 8 / row_size, 1) * threads();
    std::vector<double> numbers(std::min(batch, rows) * row_size);
    Progress progress("Waveforms", rows);
    double seconds = 0;
    for (Index first = 0; first < rows; first += batch) {
      const Index count = std::min(batch, rows - first);
      const Stopwatch stopwatch;
      tbb::parallel_for(Index{0}, count, [&](Index row) {
        fill_row(*waveform, sources[first + row], grid, &numbers[row * row_size]);
      });
      seconds += stopwatch.seconds();
      file.write({reinterpret_cast<const char*>(numbers.data()), count * row_size * sizeof(double)});
      progress.update(first + count);
    }
    file.commit();
    return {Json{{"out", out_.string()},
                 {"rows", rows},
                 {"bins", grid.size()},
                 {"f_first", grid[0]},
                 {"df", step_},
                 {"compute_seconds", seconds}},
            is_stream(out_) ? ""
                            : fmt::format("Wrote {} of {} bins, from {} Hz, to {}.\n",
                                          counted(rows, "waveform"), grid.size(), grid[0], out_.string())};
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
