#include <cmath>

#include <fmt/format.h>

#include <orrery/core/ops.hpp>
#include <orrery/core/tree.hpp>
#include <orrery/ml/dataset.hpp>

#include "optim/require.hpp"

namespace orrery {

Dataset::Dataset(std::initializer_list<std::pair<std::string, Tensor>> columns) {
  for (const auto& [name, column] : columns) set(name, column);
}

void Dataset::set(const std::string& name, const Tensor& column) {
  if (column.rank() == 0)
    throw Error(fmt::format("Dataset: '{}' is a scalar; a column needs an axis of rows", name));
  for (const auto& [other_name, other] : columns_) {
    if (other_name != name && other.size(0) != column.size(0)) {
      throw Error(fmt::format("Dataset: '{}' has {} rows, but '{}' has {}", name, column.size(0), other_name,
                              other.size(0)));
    }
  }
  columns_[name] = column;
}

const Tensor& Dataset::operator[](std::string_view name) const {
  if (const auto found = columns_.find(name); found != columns_.end()) return found->second;
  std::vector<std::string_view> names;
  names.reserve(columns_.size());
  for (const auto& column : columns_) names.push_back(column.first);
  throw Error(fmt::format("Dataset: there is no column '{}', only {}", name, fmt::join(names, ", ")));
}

Index Dataset::rows() const { return columns_.empty() ? 0 : columns_.begin()->second.size(0); }

Dataset Dataset::take(const Tensor& rows) const {
  return map_tensors(*this, [&](const Tensor& column) { return orrery::take(column, rows); });
}

Dataset Dataset::slice(Index start, Index stop) const {
  return map_tensors(*this, [&](const Tensor& column) { return orrery::slice(column, 0, start, stop); });
}

Split random_split(const Dataset& data, double held_out_share, const Key& key) {
  require_setting(held_out_share >= 0 && held_out_share <= 1, "the share held out", held_out_share,
                  "in [0, 1]");
  const Dataset shuffled = data.take(random::permutation(key, data.rows()));
  const Index kept = data.rows() - std::llround(held_out_share * static_cast<double>(data.rows()));
  return {shuffled.slice(0, kept), shuffled.slice(kept, to_end)};
}

std::vector<Dataset> shuffled_batches(const Dataset& data, Index size, const Key& key) {
  require_setting(size > 0, "the batch size", size, "positive");
  const Dataset shuffled = data.take(random::permutation(key, data.rows()));
  std::vector<Dataset> batches;
  for (Index start = 0; start < data.rows(); start += size)
    batches.push_back(shuffled.slice(start, start + size));
  return batches;
}

}  // namespace orrery
