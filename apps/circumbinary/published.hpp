#pragma once

#include "common/json.hpp"

namespace orrery::app::circumbinary {

// These add, to scores from a Contest, those of the predictions that Lam and Kipping published, on their own
// test sets of 100,000 systems (github.com/exoclam/orbital-stability).
Json with_published_general_scores(const Json& scores);
Json with_published_slice_scores(const Json& scores);

}  // namespace orrery::app::circumbinary
