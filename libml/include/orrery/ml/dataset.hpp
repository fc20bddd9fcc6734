#pragma once

#include <map>
#include <optional>
#include <string>

#include <orrery/core/random.hpp>

namespace orrery {

// Named tensors with the same number of rows: `Dataset data{{"x", x}, {"y", y}}`.
class Dataset {
 public:
  Dataset() = default;
  Dataset(std::initializer_list<std::pair<std::string, Tensor>> columns);

  // Adds or replaces a column.
  void set(const std::string& name, const Tensor& column);
  const Tensor& operator[](std::string_view name) const;
  bool has(std::string_view name) const { return columns_.contains(name); }
  Index rows() const;

  Dataset take(const Tensor& rows) const;
  Dataset slice(Index start, Index stop) const;

  void fields(auto& visit) { visit("columns", columns_); }

 private:
  std::map<std::string, Tensor, std::less<>> columns_;
};

// Some rows of a data set, as a loss sees them.
struct Batch : Dataset {
  // For dropout and other noise: new at every training step, and empty in validation.
  std::optional<Key> key;

  void fields(auto& visit) {
    Dataset::fields(visit);
    visit("key", key);
  }
};

struct Split {
  Dataset train;
  Dataset held_out;
};

// Holds out this share of the rows, chosen at random.
Split random_split(const Dataset& data, double held_out_share, const Key& key);

// Every row once, in random order. The last batch may be smaller.
std::vector<Dataset> shuffled_batches(const Dataset& data, Index size, const Key& key);

}  // namespace orrery
