#pragma once

// Every op. Names and meanings are NumPy's unless a comment says otherwise.

#include <orrery/core/ops/create.hpp>
#include <orrery/core/ops/elementwise.hpp>
#include <orrery/core/ops/index.hpp>
#include <orrery/core/ops/linalg.hpp>
#include <orrery/core/ops/reduce.hpp>
#include <orrery/core/ops/shape.hpp>
