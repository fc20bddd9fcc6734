#include <ostream>

#include <fmt/format.h>

#include "tensor/body.hpp"

namespace orrery {
namespace {

constexpr Index most_shown_whole = 1000;
constexpr Index shown_at_each_end = 3;

class Printer {
 public:
  explicit Printer(const TensorBody& body) : body_(body) {}

  // The first pass finds the widest number, and the second aligns to it.
  std::string text() {
    print(0, body_.layout.offset);
    return print(0, body_.layout.offset);
  }

 private:
  std::string number(Index position) {
    const std::string digits = dispatch(body_.dtype, [&]<class T>(T) {
      const T value = reinterpret_cast<const T*>(body_.storage->data())[position];
      if constexpr (std::floating_point<T>) {
        return fmt::format("{:.{}g}", value, sizeof(T) == 4 ? 6 : 10);
      } else {
        return fmt::to_string(value);
      }
    });
    width_ = std::max(width_, digits.size());
    return fmt::format("{:>{}}", digits, width_);
  }

  std::string print(int axis, Index position) {
    const Shape& shape = body_.layout.shape;
    if (axis == shape.rank()) return number(position);
    const bool shortened = shape.elements() > most_shown_whole && shape[axis] > 2 * shown_at_each_end;
    std::vector<std::string> items;
    for (Index i = 0; i < shape[axis]; ++i) {
      if (shortened && i == shown_at_each_end) {
        items.emplace_back("...");
        i = shape[axis] - shown_at_each_end;
      }
      items.push_back(print(axis + 1, position + i * body_.layout.strides[axis]));
    }
    const int inner_axes = shape.rank() - 1 - axis;
    const std::string gap =
        inner_axes == 0 ? " " : std::string(inner_axes, '\n') + std::string(axis + 1, ' ');
    return fmt::format("[{}]", fmt::join(items, "," + gap));
  }

  const TensorBody& body_;
  std::size_t width_ = 0;
};

}  // namespace

std::string to_string(const Tensor& x) {
  if (!x.defined()) return "(no value)";
  const TensorBody& body = untracked(x).body();
  if (body.is_on_gpu()) return to_string(to(untracked(x), Device::cpu)) + " on cuda";
  const std::string values = body.trace ? "(traced)" : x.size() == 0 ? "[]" : Printer(body).text();
  return fmt::format("{} {}{}", values, name_of(x.dtype()), x.rank() == 0 ? "" : to_string(x.shape()));
}

std::ostream& operator<<(std::ostream& stream, const Tensor& x) { return stream << to_string(x); }

}  // namespace orrery
