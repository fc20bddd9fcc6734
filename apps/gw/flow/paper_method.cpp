// Green & Gair's flow sees each detector's coefficients in the basis, and draws every parameter itself.

#include <numbers>

#include <tbb/parallel_for.h>

#include <orrery/core.hpp>

#include "gw/flow/method.hpp"
#include "gw/flow/waveform_set.hpp"

namespace orrery::app::gw {
namespace {

using std::numbers::pi;

// The prior's parameters that are not fixed.
std::vector<Index> free_slots(const SourcePrior& prior) {
  std::vector<Index> slots;
  for (Index slot = 0; slot < Coordinates::slots; ++slot) {
    if (!prior.joint().parameters()[slot].distribution.is_fixed()) slots.push_back(slot);
  }
  return slots;
}

// Stored binaries [first, end), each at a new place: the columns "coefficients", "parameters", and
// "responses", which holds F+, Fx and the time after the trigger for each detector.
Dataset place_binaries(const WaveformSet& set, Index first, Index end, const RandomStream& random) {
  const Likelihood silence = set.setup.likelihood(set.setup.silence());
  const std::vector<Segment>& segments = silence.observation().segments;
  const SourcePrior& prior = set.setup.prior;
  const inference::Distribution& distances = prior["luminosity_distance"];
  constexpr Index extrinsic = Coordinates::slots - WaveformSet::intrinsic;
  const BlankTensor places = blank_tensor({end - first, extrinsic}, float64);
  const BlankTensor responses = blank_tensor({end - first, std::ssize(segments), 3}, float32);
  tbb::parallel_for(Index{0}, end - first, [&](Index row) {
    RandomStream own = random.fold(row);
    Parameters source;
    set.setup.draw_place(source, own);
    // Uniform, so that loud signals are not rare. Draws are weighted back to the prior.
    source.luminosity_distance = std::lerp(distances.minimum(), distances.maximum(), own.uniform());
    const WaveFrame frame = silence.frame(source);
    source.geocent_time -= set.setup.conditioning.trigger;
    for (Index column = 0; column < extrinsic; ++column)
      places.elements<double>()[row * extrinsic + column] =
          source.*parameter_fields[WaveformSet::intrinsic + column].member;
    float* next = &responses.elements<float>()[row * std::ssize(segments) * 3];
    for (const Segment& segment : segments) {
      const auto [plus, cross, delay] = segment.detector->response(frame);
      const double louder = WaveformSet::distance / source.luminosity_distance;
      for (const double value : {louder * plus, louder * cross, delay + source.geocent_time})
        *next++ = static_cast<float>(value);
    }
  });
  const Tensor all = concatenate({slice(set.parameters, 0, first, end), places.tensor}, 1);
  return {{"coefficients", slice(set.coefficients, 0, first, end)},
          {"parameters", astype(take(all, tensor(free_slots(prior)), 1), float32)},
          {"responses", responses.tensor}};
}

// Turns such rows into what the detectors would record, in the basis.
class Observer {
 public:
  explicit Observer(const WaveformSet& set) : basis_(set.basis) {
    const Observation silence = set.setup.silence();
    const Index bins = silence.grid.size();
    Tensors ratios;
    for (const Segment& segment : silence.segments)
      ratios.push_back(sqrt(tensor(silence.segments[0].psd) / tensor(segment.psd)));
    rewhitening_ = astype(where(isfinite(stack(ratios)), stack(ratios), 0), float32);
    angular_frequencies_ = astype(2 * pi * slice(tensor(silence.grid.powers().f), 0, 0, bins), float32);
  }

  // [rows, detectors x 2 vectors]. The basis is orthonormal, so its coefficients have unit noise.
  Tensor operator()(const Dataset& rows, const Key& key) const {
    const Tensor& responses = rows["responses"];
    const Tensor mixed = matmul(slice(responses, 2, 0, 2), rows["coefficients"]);
    const Tensors parts = split(matmul(mixed, transpose(basis_)), 2, 2);
    const Tensor angle = slice(responses, 2, 2) * angular_frequencies_;
    const Tensor along = rewhitening_ * cos(angle);
    const Tensor across = rewhitening_ * sin(angle);
    const Tensor delayed =
        concatenate({parts[0] * along + parts[1] * across, parts[1] * along - parts[0] * across}, 2);
    const Tensor signal =
        reshape(matmul(delayed, basis_), {responses.size(0), responses.size(1) * basis_.size(1)});
    return signal + random::normal(key, signal.shape(), float32);
  }

 private:
  Tensor basis_, rewhitening_, angular_frequencies_;
};

}  // namespace

Lesson paper_lesson(const WaveformSet& set, std::uint64_t seed) {
  const Index stored = set.parameters.size(0);
  const Index rows = stored - stored / 10;
  const RandomStream random = RandomStream(seed).fold(WaveformSet::placing);
  Lesson lesson{.rows = rows};
  lesson.examples = [&set, rows, random](Index epoch) {
    return place_binaries(set, 0, rows, random.fold(epoch + 1));
  };
  lesson.held_out = place_binaries(set, rows, stored, random.fold(0));

  const Observer observe(set);
  const Dataset typical = place_binaries(set, 0, std::min<Index>(rows, 2048), random.fold(0));
  const Tensor scale = stddev(compile(observe)(typical, Key(seed)), 0);
  const std::vector<double> centres = mean(typical["parameters"], 0).to_vector();
  const std::vector<double> widths = stddev(typical["parameters"], 0).to_vector();
  for (std::size_t column = 0; column < centres.size(); ++column)
    lesson.parameters.push_back(flows::Support::real(centres[column], widths[column]));
  lesson.context = scale.size();
  lesson.loss = [=](flows::Flow& flow, const Batch& batch) {
    return flow.loss(batch["parameters"], observe(batch, batch.key.value_or(Key(seed))) / scale, batch.key);
  };
  lesson.encoder = {{"basis", set.basis}, {"scale", scale}};
  return lesson;
}

Reading paper_reading(const Likelihood& event, const SourcePrior& prior, const Setup& trained,
                      const std::map<std::string, Tensor>& encoder) {
  const Observation& observation = event.observation();
  const double trigger = observation.conditioning.trigger;
  const Index width = 2 * observation.grid.size();
  const BlankTensor whitened = blank_tensor({std::ssize(observation.segments), width}, float32);
  for (Index index = 0; index < std::ssize(observation.segments); ++index) {
    const Segment& segment = observation.segments[index];
    std::vector<std::complex<double>> spectrum = segment.strain;
    for (Index bin = 0; bin < observation.grid.size(); ++bin)
      spectrum[bin] *= std::polar(1.0, 2 * pi * observation.grid[bin] * (trigger - segment.start));
    write_whitened(spectrum, observation, segment, whitened.elements<float>().subspan(index * width, width));
  }
  const Tensor context =
      expand_dims(flatten(matmul(whitened.tensor, encoder.at("basis"))) / encoder.at("scale"), 0);

  // The flow knows the sky as it stood at its own trigger.
  const double turn = sidereal_time(trigger) - sidereal_time(trained.conditioning.trigger);
  const auto place = [&prior, trigger, turn, slots = free_slots(prior)](Point point,
                                                                        RandomStream& /*random*/) {
    std::array<double, Coordinates::slots> values{};
    for (Index slot = 0; slot < Coordinates::slots; ++slot)
      values[slot] = prior.joint().parameters()[slot].distribution.minimum();
    for (std::size_t column = 0; column < slots.size(); ++column)
      values[slots[column]] = point[column] + (slots[column] == Coordinates::time ? trigger : 0);
    const double density = std::exp(prior.joint().log_density(values));
    const inference::Distribution& ras = prior["ra"];
    if (ras.is_uniform() && std::abs(ras.width() - 2 * pi) < 1e-2)
      values[Coordinates::ra] =
          ras.minimum() + std::fmod(values[Coordinates::ra] - ras.minimum() + turn + 2 * pi, 2 * pi);
    return Coordinates::Placed{prior.source(values), density};
  };
  return {context, prior.joint().dimensions(), place, true};
}

}  // namespace orrery::app::gw
