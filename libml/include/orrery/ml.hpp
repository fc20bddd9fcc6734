#pragma once

// Networks, losses, optimisers and training, with the core that they are built on.

#include <orrery/core.hpp>
#include <orrery/ml/fit.hpp>
#include <orrery/ml/lbfgs.hpp>
#include <orrery/ml/levenberg_marquardt.hpp>
#include <orrery/ml/losses.hpp>
#include <orrery/ml/metrics.hpp>
#include <orrery/ml/nn/dropout.hpp>
#include <orrery/ml/nn/mlp.hpp>
