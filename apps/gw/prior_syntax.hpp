#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace orrery::app::gw {

// One entry of a bilby .prior file: `name = number` or `name = some.module.Kind(arguments)`.
struct PriorStatement {
  struct Argument {
    std::string keyword;  // Empty if it is given by position.
    std::optional<double> number;
    std::string text;  // Of a string, or of a word such as None.
  };

  std::string where;  // "my.prior, line 3: a_1"
  std::string name;
  std::string kind;  // Without its module. A number is a DeltaFunction.
  std::vector<Argument> arguments;

  [[noreturn]] void reject(std::string_view cause) const;
};

// Nothing in the text is run: arithmetic on numbers and pi is all that is understood.
std::vector<PriorStatement> parse_prior(std::string_view text, const std::string& source);

}  // namespace orrery::app::gw
