#pragma once

#include <concepts>
#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <nlohmann/json_fwd.hpp>

namespace orrery::app {

// An immutable JSON value. It keeps nlohmann-json, which is slow to compile, in one source file.
//
//   const Json results{{"rows", 12}, {"scores", Json{{"accuracy", 0.9}}}};
class Json {
 public:
  using Member = std::pair<std::string, Json>;

  Json();  // An object with no members.
  Json(std::initializer_list<Member> members);
  Json(const std::vector<Json>& items);
  Json(bool value);
  Json(double value);  // NaN and infinity are written as null.
  Json(std::int64_t value);
  Json(std::uint64_t value);
  Json(int value) : Json(std::int64_t{value}) {}
  Json(const std::string& value);
  Json(const char* value) : Json(std::string(value)) {}

  // `source` names the text in the InputError for bad syntax.
  static Json parse(std::string_view text, std::string_view source);
  static Json read(const std::filesystem::path& path);
  std::string dump(int indent = -1) const;

  // This object with the members of `other` added or replaced.
  Json with(const Json& other) const;

  // The readers throw an InputError if the value is not of that kind.
  bool has(const std::string& name) const;
  Json operator[](const std::string& name) const;
  std::vector<Member> members() const;
  std::vector<Json> items() const;
  double number() const;  // NaN for null.
  std::string text() const;

  bool operator==(const Json& other) const;

 private:
  explicit Json(std::shared_ptr<const nlohmann::ordered_json> value) : value_(std::move(value)) {}
  Json part(const nlohmann::ordered_json& part) const;
  void require(bool condition, std::string_view kind) const;

  std::shared_ptr<const nlohmann::ordered_json> value_;
};

}  // namespace orrery::app
