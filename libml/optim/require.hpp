#pragma once

#include <fmt/core.h>

#include <orrery/core/error.hpp>

namespace orrery {

// For settings. Write `holds` so that a NaN fails it.
template <class Value>
void require_setting(bool holds, std::string_view name, Value value, std::string_view constraint) {
  if (!holds) throw InputError(fmt::format("{} is {}; it must be {}", name, value, constraint));
}

}  // namespace orrery
