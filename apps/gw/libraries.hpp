#pragma once

#include <orrery/ml/inference/target.hpp>
#include <orrery/physics/gw/parameters.hpp>

// This study joins the two libraries.
namespace orrery::app::gw {

using namespace physics::gw;
using inference::Point;

}  // namespace orrery::app::gw
