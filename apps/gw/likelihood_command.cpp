#include <algorithm>

#include <fmt/core.h>
#include <tbb/parallel_for.h>

#include <orrery/physics/gw/likelihood.hpp>

#include "common/progress.hpp"
#include "common/workspace.hpp"
#include "gw/commands.hpp"
#include "gw/data.hpp"
#include "gw/quantities.hpp"

namespace orrery::app::gw {
namespace {

std::vector<double> evaluate(const Likelihood& likelihood, const std::vector<Parameters>& sources) {
  std::vector<double> values(sources.size());
  tbb::parallel_for(std::size_t{0}, sources.size(),
                    [&](std::size_t row) { values[row] = likelihood.log_likelihood_ratio(sources[row]); });
  return values;
}

// Built about the likeliest row, for a spread of the others, to an error near 0.02 in ln L.
Likelihood heterodyned_for(const Likelihood& exact, const std::vector<Parameters>& sources,
                           const std::vector<double>& values) {
  const Parameters& best = sources[std::ranges::max_element(values) - values.begin()];
  std::vector<Signal> typical{exact.signal(best)};
  for (std::size_t row = 0; row < sources.size(); row += sources.size() / 128 + 1)
    typical.push_back(exact.signal(sources[row]));
  return exact.heterodyned(typical, 0.02 / std::max(std::sqrt(exact.overlap(best).self), 5.0));
}

class Evaluate : public Command {
 public:
  void declare(Options& options) override {
    data_.declare(options);
    options.path("--input", input_, "A table with the 15 parameters, by bilby's names");
    options.path("--out", out_, "The table to write, with log_likelihood_ratio added");
    waveform_.declare(options);
    options.flag("--heterodyned", with_heterodyned_, "Also add heterodyned_log_likelihood_ratio");
    options.require("--input");
    options.require("--out");
  }

  Outcome run(const Context& /*context*/) override {
    const OutputLock lock = prepare_file(out_);
    const Likelihood exact(data_.load().observation, waveform_.make());
    auto [table, sources] = read_sources(input_, parameter_fields, exact.waveform());
    const Conditioning conditioning = data_.conditioning();
    for (Index row = 0; row < table.rows(); ++row) {
      if (sources[row].geocent_time < conditioning.start() || sources[row].geocent_time > conditioning.end())
        table.reject(row, "geocent_time",
                     fmt::format("it is outside the segment, GPS {:.3f} to {:.3f}", conditioning.start(),
                                 conditioning.end()));
    }

    const Stopwatch stopwatch;
    const std::vector<double> values = evaluate(exact, sources);
    Json results{{"out", out_.string()},
                 {"rows", table.rows()},
                 {"compute_seconds", stopwatch.seconds()},
                 {"largest", std::ranges::max(values)}};
    table.add("log_likelihood_ratio", values);
    if (with_heterodyned_) {
      const Likelihood fast = heterodyned_for(exact, sources, values);
      const Stopwatch again;
      table.add("heterodyned_log_likelihood_ratio", evaluate(fast, sources));
      results =
          results.with({{"heterodyned_seconds", again.seconds()}, {"heterodyne_nodes", fast.grid().size()}});
    }
    io::write_table(out_, table);
    return {results, is_stream(out_)
                         ? ""
                         : fmt::format("The largest of {} log-likelihood ratios is {:.3f}. Wrote {}.\n",
                                       table.rows(), std::ranges::max(values), out_.string())};
  }

 private:
  DataOptions data_;
  WaveformChoice waveform_;
  std::filesystem::path input_;
  std::filesystem::path out_;
  bool with_heterodyned_ = false;
};

}  // namespace

CommandEntry likelihood_command() {
  return {"gw likelihood", "Compute the exact likelihood of each row of a table",
          "orrery gw likelihood --strain H1=H.hdf5 --strain L1=L.hdf5 --trigger 1126259462.391 --input "
          "in.csv --out out.csv",
          make_command<Evaluate>};
}

}  // namespace orrery::app::gw
