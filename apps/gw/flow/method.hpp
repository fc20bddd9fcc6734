#pragma once

// What a recipe must supply: a way to teach a flow, and a way to show it an event.

#include <orrery/ml/fit.hpp>
#include <orrery/ml/flows/flow.hpp>

#include "gw/coordinates.hpp"

namespace orrery::app::gw {

struct Lesson {
  std::vector<flows::Support> parameters;
  Index context = 0;  // Features.
  Index rows = 0;     // In each epoch.
  std::function<Dataset(Index epoch)> examples;
  Dataset held_out;
  std::function<Tensor(flows::Flow&, const Batch&)> loss;
  // What the model must keep, beside the flow, to read an event.
  std::map<std::string, Tensor> encoder;
};

struct Reading {
  Tensor context;  // [1, features]
  Index dimensions = 0;
  // The source at a draw of the flow, with the prior's density in the flow's coordinates.
  std::function<Coordinates::Placed(Point, RandomStream&)> place;
  // If not, distance, phase and psi are left to the likelihood.
  bool draws_all = false;
};

struct Setup;
struct WaveformSet;

// All four keep references to their arguments.
Lesson peak_lesson(const Setup& setup, Index rows, std::uint64_t seed);
Reading peak_reading(const Likelihood& event, const SourcePrior& prior);

Lesson paper_lesson(const WaveformSet& set, std::uint64_t seed);
Reading paper_reading(const Likelihood& event, const SourcePrior& prior, const Setup& trained,
                      const std::map<std::string, Tensor>& encoder);

}  // namespace orrery::app::gw
