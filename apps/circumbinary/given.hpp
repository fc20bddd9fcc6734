#pragma once

#include <string>
#include <vector>

#include <orrery/core/random_stream.hpp>

#include "circumbinary/distribution.hpp"
#include "circumbinary/elements.hpp"
#include "common/json.hpp"
#include "common/options.hpp"

namespace orrery::app::circumbinary {

// Values or distributions for some of the quantities.
struct Given {
  struct Item {
    const Quantity* quantity;
    Distribution distribution;
  };
  std::vector<Item> items;

  bool has(const Quantity& quantity) const;
  bool is_fixed() const;
  // `elements` with each median put in.
  Elements centred(Elements elements = {}) const;
  // `centre` with a draw in place of each uncertain value. It may be an impossible system.
  Elements varied(Elements centre, RandomStream& random) const;
  // The same, drawn again until it is possible.
  Elements sample(const Elements& centre, RandomStream& random) const;
  // Throws an InputError that names the option at fault, if `elements` has one.
  static void require_valid(const Elements& elements, bool needs_planet = true);

  Json to_json() const;
};

// The quantities that are known.
Json to_json(const Elements& elements);

// An option for each quantity.
class GivenOptions {
 public:
  void declare(Options& options);
  Given read() const;

 private:
  std::array<std::string, quantities.size()> texts_;
};

}  // namespace orrery::app::circumbinary
