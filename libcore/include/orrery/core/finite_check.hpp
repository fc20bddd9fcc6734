#pragma once

#include <orrery/core/error.hpp>

namespace orrery {

// While one of these lives, the first op on this thread that makes a NaN from numbers, or an infinity from
// finite numbers, throws `NotFiniteError`. Derivatives are checked too. Compiled functions run op by op
// meanwhile.
class FiniteCheck {
 public:
  // `FiniteCheck(false)` suspends an outer check.
  explicit FiniteCheck(bool enable = true) : before_(active()) { active() = enable; }
  FiniteCheck(const FiniteCheck&) = delete;
  FiniteCheck& operator=(const FiniteCheck&) = delete;
  ~FiniteCheck() { active() = before_; }

  static bool is_active() { return active(); }

 private:
  static bool& active() {
    thread_local bool flag = false;
    return flag;
  }

  bool before_;
};

class NotFiniteError : public Error {
 public:
  using Error::Error;
};

}  // namespace orrery
