#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <vector>

#include "circumbinary/systems.hpp"

namespace orrery::app::circumbinary {

struct Model;

// Random systems. Whatever is not given is drawn as in the paper: uniformly in e, mu and offset.
struct Population {
  static constexpr Options::Range draws_range{1, 1e12};

  Given given;
  double envelope = paper_envelope;
  // If there are any, each draw takes one of these binaries, within its errors.
  std::vector<Elements> binaries;
  std::vector<Given> binary_errors;
  // If set, systems are drawn again while this model is sure of them.
  std::shared_ptr<const Model> focus;

  // Each depends only on the seed and on its number.
  SystemTable draw(std::int64_t first, std::int64_t count, std::uint64_t seed) const;
  Json to_json() const;

 private:
  // `drawn` starts as the centre of what is given.
  Elements draw_one(std::int64_t item, std::uint64_t seed, Elements drawn) const;
  bool has_column(const Quantity& quantity) const;
};

class PopulationOptions {
 public:
  void declare(Options& options);
  Population read(Given given) const;

 private:
  std::optional<double> envelope_;
  std::filesystem::path binaries_;
  std::filesystem::path focus_;
};

}  // namespace orrery::app::circumbinary
