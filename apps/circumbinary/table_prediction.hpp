#pragma once

#include "circumbinary/prediction.hpp"
#include "circumbinary/system_table.hpp"
#include "common/command.hpp"

namespace orrery::app::circumbinary {

// What `predict` does with a table.
struct TablePrediction {
  const Predictor& predictor;
  const HorizonOptions& horizon;
  const Given& given;
  std::int64_t samples = 1;  // For each row with errors.
  bool adds_critical = false;

  Predictions of_rows(const SystemTable& input, const Workspace* workspace) const;
  // With `force`, an unfinished run with other settings is dropped.
  Outcome write(const std::filesystem::path& input, const std::filesystem::path& out, bool force) const;
};

}  // namespace orrery::app::circumbinary
