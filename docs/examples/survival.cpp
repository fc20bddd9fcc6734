#include <iostream>

#include <orrery/physics/survival.hpp>

using namespace orrery::physics;

int main() {
  // Kepler-16 b, and a planet well inside it.
  const std::vector<Circumbinary> systems{{.e = 0.16, .mu = 0.227, .a = 3.14},
                                          {.e = 0.16, .mu = 0.227, .a = 1.8}};
  for (const int survivors : count_survivors(systems, {.count = 100}, {.periods = 100'000}))
    std::cout << survivors << " of 100 orbits survive\n";
}
