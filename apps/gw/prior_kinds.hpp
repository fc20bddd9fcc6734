#pragma once

#include <optional>
#include <string>

#include <orrery/ml/inference/prior.hpp>

#include "gw/prior_syntax.hpp"

namespace orrery::app::gw {

// What a statement of a .prior file means.
struct PriorEntry {
  double minimum, maximum;
  std::optional<inference::Distribution> distribution;  // A Constraint has none.
  std::string canonical;  // As bilby reads it, and with none of the user's own text.
};

PriorEntry interpret(const PriorStatement& statement);

}  // namespace orrery::app::gw
