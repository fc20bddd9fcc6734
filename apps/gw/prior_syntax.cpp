#include "gw/prior_syntax.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <limits>
#include <map>
#include <numbers>

#include <fmt/core.h>

#include <orrery/core/error.hpp>

namespace orrery::app::gw {
namespace {

std::string without_module(std::string_view word) { return std::string(word.substr(word.rfind('.') + 1)); }

std::optional<double> constant(std::string_view word) {
  if (without_module(word) == "pi") return std::numbers::pi;
  if (without_module(word) == "inf") return std::numeric_limits<double>::infinity();
  return std::nullopt;
}

using Function = double (*)(double);

Function function(std::string_view word) {
  static const std::map<std::string, Function> known{
      {"sqrt", [](double x) { return std::sqrt(x); }},
      {"exp", [](double x) { return std::exp(x); }},
      {"log", [](double x) { return std::log(x); }},
      {"radians", [](double x) { return x * std::numbers::pi / 180; }},
      {"deg2rad", [](double x) { return x * std::numbers::pi / 180; }},
      {"float64", [](double x) { return x; }},
  };
  const auto found = known.find(without_module(word));
  return found == known.end() ? nullptr : found->second;
}

class Parser {
 public:
  Parser(std::string_view text, const std::string& source) : text_(text), source_(source) {
    take("\xEF\xBB\xBF");
  }

  std::vector<PriorStatement> statements() {
    std::vector<PriorStatement> all;
    while (true) {
      while (take("\n")) ++line_;
      if (text_.empty()) return all;
      all.push_back(statement());
    }
  }

 private:
  PriorStatement statement() {
    current_ = {.where = fmt::format("{}, line {}", source_, line_), .name = word()};
    if (current_.name.empty() || !take("=")) expected("NAME = PRIOR");
    current_.where += ": " + current_.name;
    if (starts_expression()) {
      current_.kind = "DeltaFunction";
      current_.arguments.push_back({.number = sum()});
    } else {
      current_.kind = without_module(word());
      if (current_.kind.empty() || !open("("))
        expected("a number, or a prior such as Uniform(minimum=0, maximum=1)");
      arguments(")", current_.arguments);
    }
    take(",");
    if (!at_end_of_line()) expected("the end of the line");
    return current_;
  }

  void arguments(std::string_view closing, std::vector<PriorStatement::Argument>& into) {
    while (!take(closing)) {
      into.push_back(argument());
      if (!take(",") && !text_.starts_with(closing)) expected(fmt::format("a comma or {}", closing));
    }
    --depth_;
  }

  PriorStatement::Argument argument() {
    PriorStatement::Argument result;
    Parser ahead = fork();
    if (!ahead.word().empty() && ahead.take("=")) {
      result.keyword = word();
      take("=");
    }
    // Lists and calls are passed over, so that a prior which takes them is refused by its name.
    std::vector<PriorStatement::Argument> ignored;
    if (take("r'") || take("'")) {
      result.text = string('\'');
    } else if (take("r\"") || take("\"")) {
      result.text = string('"');
    } else if (starts_expression()) {
      result.number = sum();
    } else if (open("[")) {
      arguments("]", ignored);
    } else {
      result.text = word();
      if (result.text.empty()) expected("a value");
      if (open("(")) arguments(")", ignored);
    }
    return result;
  }

  double sum() {
    double value = product();
    while (true) {
      if (take("+")) {
        value += product();
      } else if (take("-")) {
        value -= product();
      } else {
        return value;
      }
    }
  }

  double product() {
    double value = power();
    while (true) {
      if (take("*")) {
        value *= power();
      } else if (take("/")) {
        value /= power();
      } else {
        return value;
      }
    }
  }

  double power() {
    double sign = 1;
    while (take("+") || text_.starts_with('-')) sign *= take("-") ? -1 : 1;
    const double base = atom();
    if (!open("**")) return sign * base;
    const double exponent = power();
    --depth_;
    return sign * std::pow(base, exponent);
  }

  double atom() {
    const std::string name = word();
    if (const auto value = constant(name)) return *value;
    if ((name.empty() || function(name) != nullptr) && open("(")) {
      const double inside = sum();
      if (!take(")")) expected("a closing bracket");
      --depth_;
      return name.empty() ? inside : function(name)(inside);
    }
    if (!name.empty())
      current_.reject(fmt::format("{} is not a number, pi, or a function that is understood", name));
    double value = 0;
    const auto [stop, error] = std::from_chars(text_.begin(), text_.end(), value);
    if (error != std::errc{}) expected("a number");
    text_.remove_prefix(stop - text_.begin());
    return value;
  }

  bool starts_expression() {
    const std::string name = fork().word();
    if (!name.empty()) return constant(name) || function(name) != nullptr;
    skip_blanks();
    return next_is_one_of("0123456789.+-(");
  }

  std::string string(char quote) {
    const std::size_t end = text_.find_first_of(std::string{quote, '\n'});
    if (end == std::string_view::npos || text_[end] != quote) expected("a closing quote");
    const std::string contents(text_.substr(0, end));
    text_.remove_prefix(end + 1);
    return contents;
  }

  // A name, with any dots in it. Empty if there is none.
  std::string word() {
    skip_blanks();
    const auto is_letter = [](unsigned char letter) { return std::isalpha(letter) != 0 || letter == '_'; };
    if (text_.empty() || !is_letter(text_[0])) return {};
    const std::string name(text_.begin(), std::ranges::find_if_not(text_, [&](unsigned char letter) {
                             return is_letter(letter) || std::isdigit(letter) != 0 || letter == '.';
                           }));
    text_.remove_prefix(name.size());
    return name;
  }

  // Inside brackets, line ends are blanks too.
  void skip_blanks() {
    while (!text_.empty()) {
      if (text_[0] == '#') {
        text_.remove_prefix(std::min(text_.find('\n'), text_.size()));
      } else if (next_is_one_of(depth_ > 0 ? " \t\r\n" : " \t\r")) {
        line_ += text_[0] == '\n' ? 1 : 0;
        text_.remove_prefix(1);
      } else {
        return;
      }
    }
  }

  bool next_is_one_of(std::string_view letters) const {
    return !text_.empty() && letters.find(text_[0]) != std::string_view::npos;
  }

  bool take(std::string_view token) {
    skip_blanks();
    const bool found = text_.starts_with(token);
    if (found) text_.remove_prefix(token.size());
    return found;
  }

  bool open(std::string_view token) {
    constexpr int deepest = 32;
    if (!take(token)) return false;
    if (++depth_ > deepest) current_.reject(fmt::format("brackets are nested more than {} deep", deepest));
    return true;
  }

  bool at_end_of_line() {
    skip_blanks();
    return text_.empty() || text_[0] == '\n';
  }

  // For looking ahead.
  Parser fork() const {
    Parser copy(text_, source_);
    copy.depth_ = depth_;
    return copy;
  }

  [[noreturn]] void expected(std::string_view what) {
    if (at_end_of_line()) current_.reject(fmt::format("expected {}, but the line ends", what));
    std::string found(text_.substr(0, std::min<std::size_t>(text_.find_first_of("\r\n"), 30)));
    std::ranges::replace_if(found, [](unsigned char letter) { return letter < ' '; }, '?');
    current_.reject(fmt::format("expected {}, but found \"{}\"", what, found));
  }

  std::string_view text_;
  const std::string& source_;
  int line_ = 1;
  int depth_ = 0;
  PriorStatement current_;
};

}  // namespace

void PriorStatement::reject(std::string_view cause) const {
  throw InputError(fmt::format("{}: {}", where, cause));
}

std::vector<PriorStatement> parse_prior(std::string_view text, const std::string& source) {
  std::string lines(text);
  if (lines.find('\n') == std::string::npos) std::ranges::replace(lines, '\r', '\n');
  return Parser(lines, source).statements();
}

}  // namespace orrery::app::gw
