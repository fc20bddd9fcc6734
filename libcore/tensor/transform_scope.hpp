#pragma once

#include <atomic>
#include <cstdint>

namespace orrery {

using Tag = std::int64_t;

// The time during which one transform (a derivative or a trace) runs a user's function on this thread.
class TransformScope {
 public:
  TransformScope() { ++depth(); }
  TransformScope(const TransformScope&) = delete;
  TransformScope& operator=(const TransformScope&) = delete;
  ~TransformScope() { --depth(); }

  // Fresh, and above the tag of every enclosing transform.
  Tag tag() const { return tag_; }

  static bool is_inside_any() { return depth() > 0; }

 private:
  static int& depth() {
    thread_local int count = 0;
    return count;
  }
  static Tag next_tag() {
    static std::atomic<Tag> last = 0;
    return ++last;
  }

  Tag tag_ = next_tag();
};

}  // namespace orrery
