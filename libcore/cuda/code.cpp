#include "cuda/code.hpp"

#include <cstring>

#include <fmt/core.h>

#include "cuda/compiler.hpp"
#include "cuda/device.hpp"

namespace orrery::cuda {

void Code::line(std::string_view text) { body_ += fmt::format("{:{}}{}\n", "", 2 * scopes_.size(), text); }

void Code::open(std::string_view head) {
  line(fmt::format("{} {{", head));
  scopes_.emplace_back();
}

void Code::close(std::string_view tail) {
  scopes_.pop_back();
  line(fmt::format("}}{}", tail));
}

Name Code::new_name() { return fmt::format("v{}", names_++); }

Name Code::let(std::string_view type, const std::string& expression) {
  const std::string key = fmt::format("{} {}", type, expression);
  if (const Name* known = recall(key)) return *known;
  Name name = new_name();
  line(fmt::format("const {} {} = {};", type, name, expression));
  remember(key, name);
  return name;
}

const Name* Code::recall(const std::string& key) const {
  for (const auto& scope : scopes_) {
    if (const auto found = scope.find(key); found != scope.end()) return &found->second;
  }
  return nullptr;
}

Name Code::parameter(const std::string& type, const Argument& argument) {
  Name name = fmt::format("p{}", source_.arguments.size());
  parameters_ += fmt::format("{}{} {}", parameters_.empty() ? "" : ", ", type, name);
  source_.arguments.push_back(argument);
  return name;
}

// With the buffers, these stay within the 4 kB of a kernel's parameters.
Name Code::word(Word value) {
  constexpr std::size_t most_passed = 192;
  if (const auto passed = words_.find(value); passed != words_.end()) return passed->second;
  if (numbers_ == Numbers::built_in || words_.size() == most_passed) return fmt::format("{}ULL", value);
  return words_[value] = parameter("std::uint64_t", {.word = value});
}

Name Code::index(Index value) {
  allow_indices_to(value);
  return fmt::format("I({})", word(value));
}

Name Code::literal(const Tensor& number) {
  Word bits = 0;
  std::memcpy(&bits, number.body().first_element(), size_of(number.dtype()));
  const std::string_view type = type_name(number.dtype());
  return let(type, fmt::format("from_bits<{}>({})", type, word(bits)));
}

std::vector<Name> Code::coordinates(const Name& flat, const Shape& shape) {
  std::vector<Name> result(shape.rank(), "0");
  Name rest = flat;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    if (shape[axis] == 1) continue;
    if (shape.elements(0, axis) == 1) {
      result[axis] = rest;
    } else {
      result[axis] = let("I", fmt::format("{} % {}", rest, index(shape[axis])));
      rest = let("I", fmt::format("{} / {}", rest, index(shape[axis])));
    }
  }
  return result;
}

Name Code::position(const Layout& view, const std::vector<Name>& coordinates) {
  std::string sum = view.offset == 0 ? "" : index(view.offset);
  for (int axis = 0; axis < view.shape.rank(); ++axis) {
    const Index stride = view.strides[axis];
    if (view.shape[axis] == 1 || stride == 0) continue;
    sum += stride < 0 ? " - " : sum.empty() ? "" : " + ";
    sum += std::abs(stride) == 1 ? coordinates[axis]
                                 : fmt::format("{} * {}", coordinates[axis], index(std::abs(stride)));
  }
  return sum.empty() ? "0" : sum.find(' ') == std::string::npos ? sum : let("I", sum);
}

Name Code::buffer(NodeId id, Dtype dtype, bool is_written, bool exclusive) {
  Name& name = buffers_[id];
  if (name.empty()) {
    name = parameter(fmt::format("{}{}*{}", is_written ? "" : "const ", type_name(dtype),
                                 exclusive ? " __restrict__" : ""),
                     {.buffer = id, .is_written = is_written});
  }
  return name;
}

Name Code::fault() {
  if (fault_.empty()) fault_ = parameter("std::uint64_t*", {.word = fault_record()});
  return fault_;
}

KernelSource Code::finish(unsigned blocks) {
  // Below 2^31, stepping past the end by a block or a team cannot wrap round.
  source_.text = fmt::format(
      "KERNEL({}) {{\n  using namespace orrery;\n  using namespace orrery::cuda;\n  using I = "
      "std::uint{}_t;\n{}}}",
      parameters_, largest_ < (Index{1} << 31) ? 32 : 64, body_);
  source_.blocks = blocks;
  source_.can_fault = !fault_.empty();
  return std::move(source_);
}

}  // namespace orrery::cuda
