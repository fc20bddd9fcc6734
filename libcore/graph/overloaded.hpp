#pragma once

namespace orrery {

// One visitor for `std::visit` from several lambdas.
template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};

}  // namespace orrery
