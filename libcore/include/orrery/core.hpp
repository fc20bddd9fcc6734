#pragma once

// Tensors, ops, derivatives, compilation and random numbers. Files and Eigen have headers of their own.

#include <orrery/core/autodiff.hpp>
#include <orrery/core/compile.hpp>
#include <orrery/core/custom_op.hpp>
#include <orrery/core/finite_check.hpp>
#include <orrery/core/kernel.hpp>
#include <orrery/core/ops.hpp>
#include <orrery/core/random.hpp>
#include <orrery/core/rows.hpp>
#include <orrery/core/rowwise.hpp>
#include <orrery/core/threads.hpp>
