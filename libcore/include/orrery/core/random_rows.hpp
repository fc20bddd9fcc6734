#pragma once

#include <orrery/core/shape.hpp>

namespace orrery::random {

// For a thread that traces its part of a batch. While this exists, a draw from a traced key whose first axis
// has `count` rows gives rows `first` onwards of a draw for the whole batch. A row's noise then does not
// depend on how the batch is shared out.
class RowsOfBatch {
 public:
  RowsOfBatch(Index first, Index count);
  RowsOfBatch(const RowsOfBatch&) = delete;
  RowsOfBatch& operator=(const RowsOfBatch&) = delete;
  ~RowsOfBatch();

  // The place in its key's stream at which a draw of this shape starts.
  static Index start_of(const Shape& shape);

 private:
  Index first_;
  Index count_;
  const RowsOfBatch* outer_;
};

}  // namespace orrery::random
