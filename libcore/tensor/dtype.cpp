#include <array>

#include <orrery/core/dtype.hpp>

namespace orrery {

std::string_view name_of(Dtype dtype) {
  constexpr std::array<std::string_view, 5> names{"bool", "int32", "int64", "float32", "float64"};
  return names.at(static_cast<std::size_t>(dtype));
}

}  // namespace orrery
