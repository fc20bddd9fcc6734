#pragma once

// Tools for batches whose rows are separate problems.

#include <functional>
#include <string>

#include <orrery/core/tensor.hpp>

namespace orrery {

// Calls `function` as if on each row alone, a batch of one, and stacks the results on a new first axis. It is
// traced once and run on all rows together. Around `grad` or `jacobian` it gives each row's derivative in
// weights that all the rows share. Derivatives cannot be taken through it, and it cannot draw on a key that
// differs by row.
Tensors for_each_row(const std::function<Tensors(const Tensors&)>& function, const Tensors& inputs);

// A fault in one row of a batch. `what()` is "row 3: CAUSE", counting from 0.
class RowError : public Error {
 public:
  RowError(Index row, const std::string& cause)
      : Error("row " + std::to_string(row) + ": " + cause), row_(row) {}

  Index row() const { return row_; }
  std::string_view cause() const {
    return std::string_view(what()).substr(std::string_view(what()).find(':') + 2);
  }

 private:
  Index row_;
};

// x, or a RowError for a row where the bool in `holds` is false. Under `compile` it is checked at every
// replay, provided that the result is used.
Tensor require_rows(const Tensor& x, const Tensor& holds, const std::string& cause);

}  // namespace orrery
