#pragma once

#include <orrery/core/io/table.hpp>
#include <orrery/core/ops.hpp>

namespace orrery::testing {

// [rows, names]
inline Tensor columns(const std::filesystem::path& path, const std::vector<std::string>& names) {
  const io::Table table = io::read_table(path, names);
  Tensors values;
  for (const std::string& name : names) values.push_back(tensor(table.numbers(name)));
  return stack(values, 1);
}

}  // namespace orrery::testing
