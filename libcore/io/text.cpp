#include "io/text.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include <fmt/format.h>

namespace orrery::io {
namespace {

constexpr std::string_view no_break_space = "\u00a0";
constexpr std::string_view typeset_minus = "\u2212";

bool is_blank(char c) { return c == ' ' || c == '\0' || (c >= '\t' && c <= '\r'); }
char folded(char c) {
  if (c == ' ') return '_';
  return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  const auto is_visible_ascii = [](char c) { return c > ' ' && c <= '~'; };
  if (text.empty() || (is_visible_ascii(text.front()) && is_visible_ascii(text.back()))) return text;
  while (!text.empty() && (is_blank(text.front()) || text.starts_with(no_break_space))) {
    text.remove_prefix(is_blank(text.front()) ? 1 : no_break_space.size());
  }
  while (!text.empty() && (is_blank(text.back()) || text.ends_with(no_break_space))) {
    text.remove_suffix(is_blank(text.back()) ? 1 : no_break_space.size());
  }
  return text;
}

bool same_name(std::string_view left, std::string_view right) {
  return std::ranges::equal(trimmed(left), trimmed(right), {}, folded, folded);
}

bool is_name_with_unit(std::string_view heading, std::string_view name) {
  heading = trimmed(heading);
  if (heading.size() <= name.size() || !same_name(heading.substr(0, name.size()), name)) return false;
  const std::string_view rest = heading.substr(name.size());
  if (trimmed(rest).starts_with('(') || trimmed(rest).starts_with('[')) return true;
  return folded(rest[0]) == '_' &&
         std::ranges::any_of(std::array{"deg", "degrees", "rad", "radians"},
                             [&](const char* unit) { return same_name(rest.substr(1), unit); });
}

std::optional<double> parse_number(std::string_view text) {
  // from_chars knows neither of these signs.
  const bool negate = text.starts_with(typeset_minus);
  if (negate || text.starts_with('+')) {
    text.remove_prefix(negate ? typeset_minus.size() : 1);
    if (text.starts_with('-')) return std::nullopt;
  }
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return negate ? -value : value;
}

bool looks_numeric(std::string_view text) {
  const std::size_t comma = text.find(',');
  if (comma == std::string_view::npos) return parse_number(text).has_value();
  std::string with_point(text);
  with_point[comma] = '.';
  return comma + 1 < text.size() && parse_number(with_point).has_value();
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t longest = 100;
  return fmt::format("{:?}{}", std::string(text.substr(0, longest)), text.size() > longest ? "..." : "");
}

std::string no_such_column(const std::vector<std::string>& missing, const std::vector<std::string>& header) {
  return fmt::format("no column is named {}; the header has {}", fmt::join(missing, " or "),
                     excerpt(fmt::to_string(fmt::join(header, ", "))));
}

}  // namespace orrery::io
