#pragma once

// The text of one kernel, as it is written.

#include <map>
#include <string>

#include "cuda/driver.hpp"
#include "graph/graph.hpp"

namespace orrery::cuda {

// A kernel for a compiled function has its sizes and numbers written into it. One for an eager op takes them
// as parameters, so that another shape needs no compiling.
enum class Numbers : bool { built_in, passed };

inline constexpr NodeId no_buffer = -1;

// The address of a buffer plus `word` bytes, or else just `word`.
struct Argument {
  NodeId buffer = no_buffer;
  Word word = 0;
  bool is_written = false;
};

struct KernelSource {
  std::string text;
  std::vector<Argument> arguments;
  unsigned blocks = 0;
  bool can_fault = false;
};

// A name or a literal in the kernel.
using Name = std::string;

// Indices have the unsigned type `I`, which has 32 bits if every size allows it. A negative stride wraps
// round.
class Code {
 public:
  explicit Code(Numbers numbers) : numbers_(numbers) {}

  void line(std::string_view text);
  // `head { ... }` and then `tail`. What is named inside is forgotten at its end.
  void open(std::string_view head);
  void close(std::string_view tail = "");

  Name new_name();
  // A constant with this value, declared unless one is in scope.
  Name let(std::string_view type, const std::string& expression);
  // What was remembered under a key in an enclosing scope, or nothing.
  const Name* recall(const std::string& key) const;
  void remember(const std::string& key, const Name& name) { scopes_.back()[key] = name; }

  Name index(Index value);
  Name literal(const Tensor& number);
  // Makes `I` wide enough.
  void allow_indices_to(Index size) { largest_ = std::max(largest_, size); }

  // The position on each axis of the element that comes `flat`-th.
  std::vector<Name> coordinates(const Name& flat, const Shape& shape);
  Name position(const Layout& view, const std::vector<Name>& coordinates);

  // `exclusive` promises that no other thread reads what a thread writes there.
  Name buffer(NodeId id, Dtype dtype, bool is_written, bool exclusive = true);
  Name fault();

  KernelSource finish(unsigned blocks);

 private:
  Name parameter(const std::string& type, const Argument& argument);
  Name word(Word value);

  Numbers numbers_;
  std::string body_;
  std::string parameters_;
  KernelSource source_;
  std::vector<std::map<std::string, Name>> scopes_{1};
  std::map<NodeId, Name> buffers_;
  std::map<Word, Name> words_;
  Name fault_;
  Index largest_ = 0;
  int names_ = 0;
};

}  // namespace orrery::cuda
