#include "gw/flow/waveform_set.hpp"

#include <fmt/core.h>
#include <tbb/parallel_for.h>

#include <orrery/core/ops.hpp>
#include <orrery/core/ranks.hpp>
#include <orrery/ml/inference/statistics.hpp>
#include <orrery/ml/svd.hpp>

#include "common/progress.hpp"
#include "common/sweep.hpp"

namespace orrery::app::gw {
namespace {

constexpr std::string_view file_kind = "gw-dataset";
constexpr Index block = 500;  // Sources whose spectra are held at once.

using enum WaveformSet::Purpose;

class Maker {
 public:
  Maker(const Setup& setup, const Recipe& recipe, std::uint64_t seed)
      : setup_(setup), recipe_(recipe), silence_(setup.likelihood(setup.silence())), seed_(seed) {
    if (recipe.basis > silence_.grid().size())
      throw InputError(
          fmt::format("the band has only {} bins; lower --basis and --vectors", silence_.grid().size()));
  }

  // With all the vectors that are built. The first rank builds it for all.
  Tensor basis(const Workspace& workspace) const {
    const std::filesystem::path saved = workspace / "basis.safetensors";
    if (ranks::is_first() && !std::filesystem::exists(saved)) build_basis(saved);
    ranks::agree("");
    return ModelFile::load(saved, "basis").tensor("vectors");
  }

  void build_basis(const std::filesystem::path& saved) const {
    const Index blocks = (recipe_.basis_draws + block - 1) / block;
    Progress progress("Building the basis", 2 * blocks);
    Index done = 0;
    const auto rows = [&](Index index) {
      progress.update(done++);
      return signals(building, index * block, std::min(block, recipe_.basis_draws - index * block));
    };
    ModelFile file("basis");
    file.add("vectors", randomised_svd(rows, blocks, 2 * recipe_.basis, Key(seed_)).vectors);
    file.save(saved);
  }

  Json mismatch(const Tensor& basis) const {
    const Tensor fresh = signals(testing, 0, block);
    const Tensor inside =
        square(matmul(fresh, basis)) / expand_dims(maximum(squared_norm(fresh, 1), 1e-30), 1);
    const auto with = [&](Index vectors) {
      const Tensor match = sqrt(sum(astype(slice(inside, 1, 0, 2 * vectors), float64), 1));
      const std::vector<double> points = inference::quantiles(maximum(1 - match, 0).to_vector(), {0.5, 0.99});
      return Json{{"vectors", vectors}, {"median", points[0]}, {"q99", points[1]}};
    };
    return {{"kept", with(recipe_.vectors)}, {"built", with(recipe_.basis)}};
  }

  // For each binary, its intrinsic parameters and then its coefficients.
  std::vector<double> binaries(const Tensor& basis, Index first, Index count) const {
    const Observation& observation = silence_.observation();
    const Index width = basis.size(0);
    const BlankTensor parameters = blank_tensor({count, WaveformSet::intrinsic}, float64);
    const BlankTensor spectra = blank_tensor({2 * count, width}, float32);
    tbb::parallel_for(Index{0}, count, [&](Index row) {
      RandomStream own = RandomStream(seed_).fold(storing).fold(first + row);
      const std::vector<double> values = setup_.prior.joint().draw(own);
      std::copy_n(values.begin(), WaveformSet::intrinsic,
                  &parameters.elements<double>()[row * WaveformSet::intrinsic]);
      const Polarisations wave = wave_of(setup_.prior.source(values));
      for (const Index cross : {0, 1})
        write_whitened(project(wave, observation.grid, {cross == 0 ? 1.0 : 0.0, cross == 0 ? 0.0 : 1.0, 0}),
                       observation, observation.segments[0],
                       spectra.elements<float>().subspan((2 * row + cross) * width, width));
    });
    const Tensor coefficients = reshape(matmul(spectra.tensor, basis), {count, 2 * basis.size(1)});
    return concatenate({parameters.tensor, astype(coefficients, float64)}, 1).to_vector();
  }

 private:
  Polarisations wave_of(Parameters source) const {
    source.luminosity_distance = WaveformSet::distance;
    return silence_.waveform()(source, silence_.grid());
  }

  // A row for each source and detector, with time counted from the trigger.
  Tensor signals(WaveformSet::Purpose purpose, Index first, Index count) const {
    const Observation& observation = silence_.observation();
    const Index detectors = std::ssize(observation.segments);
    const Index width = 2 * observation.grid.size();
    const BlankTensor rows = blank_tensor({count * detectors, width}, float32);
    tbb::parallel_for(Index{0}, count, [&](Index row) {
      RandomStream own = RandomStream(seed_).fold(purpose).fold(first + row);
      const Parameters source = setup_.prior.draw(own);
      const Polarisations wave = wave_of(source);
      for (int index = 0; index < detectors; ++index) {
        const Segment& segment = observation.segments[index];
        Response response = segment.detector->response(silence_.frame(source));
        response.delay += source.geocent_time - setup_.conditioning.trigger;
        write_whitened(project(wave, observation.grid, response), observation, segment,
                       rows.elements<float>().subspan((row * detectors + index) * width, width));
      }
    });
    return rows.tensor;
  }

  const Setup& setup_;
  const Recipe& recipe_;
  Likelihood silence_;
  std::uint64_t seed_;
};

}  // namespace

void write_whitened(std::span<const std::complex<double>> spectrum, const Observation& observation,
                    const Segment& segment, std::span<float> row) {
  const std::vector<std::complex<double>> whitened = observation.whiten(spectrum, segment);
  for (std::size_t bin = 0; bin < whitened.size(); ++bin) {
    row[bin] = static_cast<float>(whitened[bin].real());
    row[whitened.size() + bin] = static_cast<float>(whitened[bin].imag());
  }
}

WaveformSet WaveformSet::make(const Setup& setup, const Recipe& recipe, std::uint64_t seed,
                              const Workspace& workspace) {
  const Maker maker(setup, recipe, seed);
  const Tensor built = maker.basis(workspace);
  const Tensor basis = contiguous(slice(built, 1, 0, 2 * recipe.vectors));

  const Index stored = 2 * basis.size(1);
  const Index width = intrinsic + stored;
  const BlankTensor parameters = blank_tensor({recipe.waveforms, intrinsic}, float64);
  const BlankTensor coefficients = blank_tensor({recipe.waveforms, 2, basis.size(1)}, float32);
  const auto compute = [&](Index first, Index count) {
    std::vector<double> numbers;
    for (Index done = 0; done < count; done += block)
      std::ranges::copy(maker.binaries(basis, first + done, std::min(block, count - done)),
                        std::back_inserter(numbers));
    return numbers;
  };
  const auto keep = [&](Index row, std::span<const double> numbers) {
    for (; !numbers.empty(); numbers = numbers.subspan(width), ++row) {
      std::ranges::copy(numbers.first(intrinsic), &parameters.elements<double>()[row * intrinsic]);
      std::ranges::copy(numbers.subspan(intrinsic, stored), &coefficients.elements<float>()[row * stored]);
    }
  };
  run_sweep({.label = "Waveforms",
             .items = recipe.waveforms,
             .smallest_chunk = block,
             .compute = compute,
             .width = width},
            workspace, keep);
  return {setup,
          basis,
          parameters.tensor,
          coefficients.tensor,
          settings_for(setup, recipe, seed),
          maker.mismatch(built)};
}

Json WaveformSet::settings_for(const Setup& setup, const Recipe& recipe, std::uint64_t seed) {
  return Json{{"seed", seed}}.with(setup.settings()).with(recipe.set_sizes());
}

void WaveformSet::save(const std::filesystem::path& path) const {
  ModelFile file(file_kind);
  setup.store(file);
  file.add("basis", basis);
  file.add("parameters", parameters);
  file.add("coefficients", coefficients);
  file.set("settings", settings.dump());
  file.set("mismatch", mismatch.dump());
  file.save(path);
}

WaveformSet WaveformSet::load(const std::filesystem::path& path) {
  const ModelFile file = ModelFile::load(path, file_kind);
  const Setup setup = Setup::stored_in(file);
  const Json settings = read_json(file, "settings", std::identity{});
  const Recipe sizes =
      read_json(file, "settings", [](const Json& json) { return Recipe().with_set_sizes(json); });
  const Index numbers = 2 * sizes.vectors;
  return {setup,
          file.read("basis", zeros({2 * setup.conditioning.grid().size(), numbers}, float32)),
          file.read("parameters", zeros({sizes.waveforms, intrinsic})),
          file.read("coefficients", zeros({sizes.waveforms, 2, numbers}, float32)),
          settings,
          read_json(file, "mismatch", std::identity{})};
}

}  // namespace orrery::app::gw
