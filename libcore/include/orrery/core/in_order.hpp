#pragma once

#include <functional>

#include <orrery/core/shape.hpp>

namespace orrery {

// Calls `prepare` for the items 0 to count - 1 on all threads, and the function that each call returns one at
// a time, in order. Only a few items are in hand at once. Of several errors, that of the first item is
// thrown.
void for_each_in_order(Index count, const std::function<std::function<void()>(Index item)>& prepare);

}  // namespace orrery
