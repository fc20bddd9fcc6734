#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include <tbb/blocked_range.h>
#include <tbb/parallel_reduce.h>

#include <orrery/core/error.hpp>

#include "fourier.hpp"
#include "weights.hpp"

namespace orrery::physics::gw {
namespace {

constexpr Index stencil = 4;  // Nodes in a cubic.

// What is divided out of each signal: the reference's phase, and an amplitude that is nowhere zero.
std::vector<Complex> chirp(const Polarisations& reference, const FrequencyGrid& grid, double time) {
  std::vector<Complex> values(grid.size());
  for (Index bin = 0; bin < grid.size(); ++bin)
    values[bin] = std::polar(grid.powers().minus_seven_sixths[bin],
                             -reference.carrier[bin] - 2 * std::numbers::pi * grid[bin] * time);
  return values;
}

struct Channel {
  double start;
  Likelihood::Weights weights;
  std::vector<Complex> chirp;
};

// Adds, bin by bin, the squared fourth difference of strain / chirp, as a part of the strain's squared norm.
void add_roughness(std::vector<double>& sum, std::vector<Complex> strain, const Channel& channel) {
  double norm = 0;
  for (std::size_t bin = 0; bin < strain.size(); ++bin) {
    norm += channel.weights.self[bin] * std::norm(strain[bin]);
    strain[bin] *= std::conj(channel.chirp[bin]) / std::norm(channel.chirp[bin]);
  }
  if (norm == 0) return;
  const Index last = std::ssize(strain) - 1;
  for (Index bin = 0; bin <= last; ++bin) {
    const Complex* r = &strain[std::clamp<Index>(bin, 2, last - 2)];
    const Complex difference = r[-2] + r[2] - 4.0 * (r[-1] + r[1]) + 6.0 * r[0];
    sum[bin] += std::norm(difference * channel.chirp[bin]) * channel.weights.self[bin] / norm;
  }
}

std::vector<double> mean_roughness(const Waveform& waveform, const FrequencyGrid& grid,
                                   std::span<const Signal> typical, const std::vector<Channel>& channels) {
  using Sum = std::vector<double>;
  Sum mean = tbb::parallel_deterministic_reduce(
      tbb::blocked_range<std::size_t>(0, typical.size(), 16), Sum(grid.size()),
      [&](const tbb::blocked_range<std::size_t>& range, Sum sum) {
        for (const Signal& signal : typical.subspan(range.begin(), range.size())) {
          const Polarisations wave = waveform(signal.source, grid);
          for (std::size_t detector = 0; detector < channels.size(); ++detector) {
            const Channel& channel = channels[detector];
            add_roughness(sum, project(wave, grid, {1, 0, signal.arrivals[detector] - channel.start}),
                          channel);
          }
        }
        return sum;
      },
      [](Sum sum, const Sum& more) {
        std::ranges::transform(sum, more, sum.begin(), std::plus{});
        return sum;
      });
  for (double& value : mean) value /= static_cast<double>(typical.size() * channels.size());
  return mean;
}

// Where nodes are n bins apart, a cubic is off by 0.017 n^4 times the fourth difference. The fewest nodes for
// a given total error then have a density that goes as the ninth root of the roughness.
std::vector<Index> place_nodes(std::vector<double> roughness, const FrequencyGrid& grid, double tolerance) {
  for (double& value : roughness) value = std::pow(value, 1.0 / 9);
  const double total = std::accumulate(roughness.begin(), roughness.end(), 0.0);
  const double scale = std::pow(0.017 * std::sqrt(total) / tolerance, 0.25);
  // Signals unlike the typical ones still get this many nodes for each factor of e in frequency.
  const double at_least = 1.2 / std::pow(tolerance, 0.25);

  std::vector<double> passed{0};
  for (Index bin = 1; bin < grid.size(); ++bin)
    passed.push_back(passed.back() +
                     std::min(1.0, std::max(scale * roughness[bin], at_least * grid.step() / grid[bin])));
  const auto intervals = std::max<Index>(std::llround(std::ceil(passed.back())), 2 * stencil);
  std::vector<Index> nodes;
  for (Index node = 0; node < intervals; ++node) {
    const double wanted = passed.back() * static_cast<double>(node) / static_cast<double>(intervals);
    nodes.push_back(std::ranges::lower_bound(passed, wanted) - passed.begin());
  }
  nodes.push_back(grid.size() - 1);
  nodes.erase(std::ranges::unique(nodes).begin(), nodes.end());
  return nodes;
}

// Moves the nearest node that is free to move, since two close nodes would make the cubics wild.
void pin_nodes(std::vector<Index>& nodes, const std::vector<Index>& pins) {
  for (const Index pin : pins) {
    const auto nearest =
        std::ranges::min_element(nodes, {}, [&](Index node) { return std::abs(node - pin); });
    if (*nearest == pin) continue;
    if (nearest == nodes.begin() || nearest + 1 == nodes.end() || std::ranges::count(pins, *nearest) > 0) {
      nodes.insert(std::ranges::lower_bound(nodes, pin), pin);
    } else {
      *nearest = pin;
    }
  }
}

// Hands each bin's weights to the four nodes around it, in the shares of Lagrange's interpolation.
Likelihood::Weights gather_weights(const Channel& channel, const std::vector<Index>& nodes) {
  const Index count = std::ssize(nodes);
  Likelihood::Weights weights = zero_weights(count);
  for (Index interval = 0; interval + 1 < count; ++interval) {
    const Index first = std::clamp<Index>(interval - 1, 0, count - stencil);
    for (Index bin = nodes[interval]; bin < nodes[interval + 1]; ++bin) {
      for (Index node = first; node < first + stencil; ++node) {
        double share = 1;
        for (Index other = first; other < first + stencil; ++other) {
          if (other != node)
            share *=
                static_cast<double>(bin - nodes[other]) / static_cast<double>(nodes[node] - nodes[other]);
        }
        const Complex ratio = channel.chirp[bin] / channel.chirp[nodes[node]];
        const Complex data = share * ratio * Complex(channel.weights.real[bin], channel.weights.imag[bin]);
        weights.real[node] += data.real();
        weights.imag[node] += data.imag();
        weights.self[node] += share * std::norm(ratio) * channel.weights.self[bin];
      }
    }
  }
  return weights;
}

}  // namespace

Likelihood Likelihood::heterodyned(std::span<const Signal> typical, double tolerance,
                                   std::span<const double> keep) const {
  if (typical.empty() || !(tolerance > 0))
    throw Error("heterodyned: give at least one signal, and a positive tolerance");
  const FrequencyGrid& bins = observation_->grid;
  if (bins.size() < 8 * stencil) return *this;

  const Polarisations reference = (*waveform_)(typical.front().source, bins);
  std::vector<Channel> channels;
  for (const Segment& segment : observation_->segments) {
    const double arrival = typical.front().arrivals[channels.size()] - segment.start;
    channels.push_back({segment.start, bin_weights(*observation_, segment), chirp(reference, bins, arrival)});
  }

  std::vector<Index> nodes =
      place_nodes(mean_roughness(*waveform_, bins, typical, channels), bins, tolerance);
  std::vector<Index> pins;
  for (const double frequency : keep) pins.push_back(bins.bin_of(frequency));
  pin_nodes(nodes, pins);

  Likelihood copy = *this;
  std::vector<double> frequencies(nodes.size());
  std::ranges::transform(nodes, frequencies.begin(), [&](Index node) { return bins[node]; });
  copy.grid_ = FrequencyGrid(std::move(frequencies));
  std::ranges::transform(channels, copy.weights_.begin(),
                         [&](const Channel& channel) { return gather_weights(channel, nodes); });
  return copy;
}

}  // namespace orrery::physics::gw
