#include <algorithm>
#include <cmath>
#include <numeric>

#include <boost/math/special_functions/gamma.hpp>
#include <fmt/core.h>
#include <tbb/parallel_for.h>

#include <orrery/core/error.hpp>
#include <orrery/physics/gw/noise_estimate.hpp>

namespace orrery::physics::gw {
namespace {

using Spectrum = std::vector<double>;

constexpr Index enough_for_median = 64;

// Samples from `first` up to `last`, with no gap.
struct Stretch {
  Index first, last;
  bool is_before;
};

// Those that can hold a segment, in the order of use, and no more than `budget` samples in all.
std::vector<Stretch> off_source(const Strain& strain, const SegmentPlace& place, Index budget) {
  std::vector<Stretch> stretches;
  const auto walk = [&](Index from, Index stop, Index step) {
    for (Index sample = from; sample != stop && budget >= place.count;) {
      Index length = 0;
      while (sample + step * length != stop && length < budget && !is_missing(strain, sample + step * length))
        ++length;
      if (length >= place.count) {
        const Index first = step > 0 ? sample : sample - length + 1;
        stretches.push_back({first, first + length, step < 0});
        budget -= length;
      }
      sample += step * std::max<Index>(length, 1);
    }
  };
  walk(place.first - 1, -1, -1);
  walk(place.first + place.count, std::ssize(strain.samples), 1);
  return stretches;
}

std::vector<Index> abutting_starts(const std::vector<Stretch>& stretches, Index size) {
  std::vector<Index> starts;
  for (const auto& [first, last, is_before] : stretches) {
    for (Index used = size; used <= last - first; used += size)
      starts.push_back(is_before ? last - used : first + used - size);
  }
  return starts;
}

// Spread evenly over each stretch, overlapping by half or more.
std::vector<Index> overlapping_starts(const std::vector<Stretch>& stretches, Index size) {
  std::vector<Index> starts;
  for (const Stretch& stretch : stretches) {
    const Index room = stretch.last - stretch.first - size;
    const Index steps = (2 * room + size - 1) / size;
    for (Index step = 0; step <= steps; ++step)
      starts.push_back(stretch.first + room * step / std::max<Index>(steps, 1));
  }
  return starts;
}

std::vector<Spectrum> periodograms(const Strain& strain, const std::vector<Index>& starts,
                                   const std::vector<double>& window) {
  const double scale =
      2 * strain.rate / std::inner_product(window.begin(), window.end(), window.begin(), 0.0);
  std::vector<Spectrum> powers(starts.size());
  tbb::parallel_for(std::size_t{0}, starts.size(), [&](std::size_t segment) {
    for (const auto& bin : windowed_spectrum(strain, starts[segment], window))
      powers[segment].push_back(scale * std::norm(bin));
  });
  return powers;
}

double median(std::vector<double> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return values.size() % 2 == 1 ? *middle : (*middle + *std::max_element(values.begin(), middle)) / 2;
}

Spectrum median_spectrum(const std::vector<Spectrum>& powers) {
  // The median of exponential variates over their mean (Allen et al. 2012, gr-qc/0509116, appendix B).
  double bias = 1;
  for (int term = 2; term < std::ssize(powers); term += 2) bias += 1.0 / (term + 1) - 1.0 / term;
  Spectrum result(powers.front().size());
  tbb::parallel_for(std::size_t{0}, result.size(), [&](std::size_t bin) {
    std::vector<double> values(powers.size());
    std::ranges::transform(powers, values.begin(), [&](const Spectrum& power) { return power[bin]; });
    result[bin] = median(std::move(values)) / bias;
  });
  return result;
}

// Drops the segments that are much louder than the others in some octave of the band.
void drop_glitches(std::vector<Spectrum>& powers, const Conditioning& conditioning) {
  const auto bin_of = [&](double frequency) { return static_cast<Index>(frequency * conditioning.duration); };
  const Index end = bin_of(conditioning.f_max);
  for (Index first = std::max<Index>(bin_of(conditioning.f_min), 1); first < end; first *= 2) {
    const Index bins = std::min(first, end - first);
    // The mean of the logarithm pays little heed to lines. In noise it scatters by 1.28 over the root of the
    // bins.
    const auto level = [&](const Spectrum& power) {
      double sum = 0;
      for (Index bin = first; bin < first + bins; ++bin) sum += std::log(power[bin]);
      return sum / static_cast<double>(bins);
    };
    std::vector<double> levels(powers.size());
    std::ranges::transform(powers, levels.begin(), level);
    const double limit = median(levels) + std::max(0.3, 5 * 1.28 / std::sqrt(bins));
    std::erase_if(powers, [&](const Spectrum& power) { return level(power) > limit; });
  }
}

// `mean` is worth `averages` independent periodograms, and `step` is its resolution in Hz.
Spectrum smooth_between_lines(const Spectrum& mean, double averages, double step) {
  const Index size = std::ssize(mean);
  // Wide enough for a scatter of 15% at 20 Hz and 6% at 100 Hz, and narrow beside the spectrum's own slopes.
  const auto neighbourhood = [&](Index bin) {
    const double frequency = static_cast<double>(bin) * step;
    const double hertz = std::min(0.06 * frequency, 16.0) * std::sqrt(3 / averages);
    const Index reach = std::min({std::max<Index>(std::llround(hertz / step), 2), bin, size - 1 - bin});
    return std::pair(bin - reach, bin + reach + 1);
  };

  // A line stands above the running median by more than noise does once in 5,000 bins.
  const double threshold = boost::math::gamma_q_inv(averages, 2e-4) / boost::math::gamma_q_inv(averages, 0.5);
  Spectrum running_median(size);
  tbb::parallel_for(Index{0}, size, [&](Index bin) {
    const auto [first, last] = neighbourhood(bin);
    // The median of a few hundred bins is as good as that of thousands.
    std::vector<double> values;
    for (Index near = first; near < last; near += (last - first) / 256 + 1) values.push_back(mean[near]);
    running_median[bin] = median(std::move(values));
  });
  std::vector<char> on_line(size);
  for (Index bin = 1; bin + 1 < size; ++bin) {
    if (mean[bin] > threshold * running_median[bin]) std::fill_n(on_line.begin() + bin - 1, 3, 1);
  }

  // Running sums of the continuum. They start at the top, where it is smallest, so that rounding does not
  // drown it.
  std::vector<long double> sum_from(size + 1);
  std::vector<Index> count_from(size + 1);
  for (Index bin = size - 1; bin >= 0; --bin) {
    sum_from[bin] = sum_from[bin + 1] + (on_line[bin] != 0 ? 0 : mean[bin]);
    count_from[bin] = count_from[bin + 1] + (on_line[bin] != 0 ? 0 : 1);
  }
  Spectrum result(size);
  tbb::parallel_for(Index{0}, size, [&](Index bin) {
    const auto [first, last] = neighbourhood(bin);
    const Index count = count_from[first] - count_from[last];
    result[bin] =
        count > 0 ? static_cast<double>((sum_from[first] - sum_from[last]) / count) : running_median[bin];
    // A line's height is as uncertain as one bin, and too high an estimate does the less harm.
    if (on_line[bin] != 0)
      result[bin] = std::max(
          {result[bin], mean[std::max<Index>(bin - 1, 0)], mean[bin], mean[std::min(bin + 1, size - 1)]});
  });
  return result;
}

}  // namespace

NoiseEstimate estimate_noise(const Strain& strain, const Conditioning& conditioning) {
  const SegmentPlace place = locate_segment(strain, conditioning);
  const std::vector<Stretch> stretches =
      off_source(strain, place, std::llround(off_source_seconds * strain.rate));
  if (stretches.empty())
    throw InputError(
        fmt::format("{}: outside the segment there is no stretch of {} s without gaps or NaNs from which to "
                    "estimate the noise; "
                    "give a longer file, a shorter --duration, or --psd",
                    strain.source, conditioning.duration));

  NoiseEstimate estimate{.psd = {.source = "the noise estimated from " + strain.source}};
  const std::vector<Index> starts = abutting_starts(stretches, place.count);
  estimate.is_smoothed = std::ssize(starts) < enough_for_median;
  if (estimate.is_smoothed) {
    std::vector<Spectrum> powers =
        periodograms(strain, overlapping_starts(stretches, place.count), place.window);
    for (const Stretch& stretch : stretches)
      estimate.seconds += static_cast<double>(stretch.last - stretch.first) / strain.rate;
    const auto all = static_cast<double>(powers.size());
    drop_glitches(powers, conditioning);
    const auto kept = static_cast<double>(powers.size());
    estimate.segments = std::ssize(powers);
    estimate.seconds = std::max(estimate.seconds * kept / all, conditioning.duration);
    Spectrum mean(powers.front().size());
    for (const Spectrum& power : powers)
      std::ranges::transform(mean, power, mean.begin(), [&](double sum, double x) { return sum + x / kept; });
    estimate.psd.values =
        smooth_between_lines(mean, estimate.seconds / conditioning.duration, 1 / conditioning.duration);
  } else {
    estimate.segments = std::ssize(starts);
    estimate.seconds = static_cast<double>(starts.size()) * conditioning.duration;
    estimate.psd.values = median_spectrum(periodograms(strain, starts, place.window));
  }
  for (Index bin = 0; bin < std::ssize(estimate.psd.values); ++bin)
    estimate.psd.frequencies.push_back(static_cast<double>(bin) * (1 / conditioning.duration));
  return estimate;
}

}  // namespace orrery::physics::gw
