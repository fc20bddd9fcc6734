#pragma once

#include <string>

#include "circumbinary/map_grid.hpp"
#include "common/figure.hpp"

namespace orrery::app::circumbinary {

struct MapLabels {
  std::string title;
  std::string column;  // That of the table which gives the colour.
  std::string meaning;
  std::string planet;
};

// `table` has a row for each cell. Over it go the resonances, the published criteria, and the planet of the
// grid's base, if that has one.
Figure map_figure(const MapGrid& grid, io::Table table, const MapLabels& labels);

}  // namespace orrery::app::circumbinary
