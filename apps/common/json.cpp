#include "common/json.hpp"

#include <cmath>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <orrery/core/error.hpp>
#include <orrery/core/io/file.hpp>

namespace orrery::app {
namespace {

using Value = nlohmann::ordered_json;

std::shared_ptr<const Value> share(Value value) { return std::make_shared<const Value>(std::move(value)); }

}  // namespace

Json::Json() : value_(share(Value::object())) {}
Json::Json(bool value) : value_(share(value)) {}
Json::Json(double value) : value_(share(value)) {}
Json::Json(std::int64_t value) : value_(share(value)) {}
Json::Json(std::uint64_t value) : value_(share(value)) {}
Json::Json(const std::string& value) : value_(share(value)) {}

Json::Json(std::initializer_list<Member> members) {
  Value object = Value::object();
  for (const auto& [name, member] : members) object[name] = *member.value_;
  value_ = share(std::move(object));
}

Json::Json(const std::vector<Json>& items) {
  Value array = Value::array();
  for (const Json& item : items) array.push_back(*item.value_);
  value_ = share(std::move(array));
}

Json Json::parse(std::string_view text, std::string_view source) {
  // Copying and printing recurse, so a hostile file could otherwise overflow the stack.
  constexpr int deepest = 64;
  const auto limit_depth = [&](int depth, Value::parse_event_t, Value&) {
    if (depth > deepest) throw InputError(fmt::format("{}: nested more than {} deep", source, deepest));
    return true;
  };
  try {
    return Json(share(Value::parse(text, limit_depth)));
  } catch (const Value::exception& error) {
    throw InputError(fmt::format("{}: {}", source, error.what()));
  }
}

Json Json::read(const std::filesystem::path& path) { return parse(io::read_file(path), path.string()); }

std::string Json::dump(int indent) const {
  return value_->dump(indent, ' ', false, Value::error_handler_t::replace);
}

Json Json::with(const Json& other) const {
  Value merged = *value_;
  for (const auto& [name, member] : other.members()) merged[name] = *member.value_;
  return Json(share(std::move(merged)));
}

bool Json::has(const std::string& name) const { return value_->contains(name); }

Json Json::operator[](const std::string& name) const {
  require(has(name), fmt::format("an object with the member \"{}\"", name));
  return part(value_->at(name));
}

std::vector<Json::Member> Json::members() const {
  require(value_->is_object(), "an object");
  std::vector<Member> members;
  for (const auto& member : value_->items()) members.emplace_back(member.key(), part(member.value()));
  return members;
}

std::vector<Json> Json::items() const {
  require(value_->is_array(), "an array");
  std::vector<Json> items;
  for (const Value& item : *value_) items.push_back(part(item));
  return items;
}

double Json::number() const {
  if (value_->is_null()) return NAN;
  require(value_->is_number(), "a number");
  return value_->get<double>();
}

std::string Json::text() const {
  require(value_->is_string(), "text");
  return value_->get<std::string>();
}

bool Json::operator==(const Json& other) const { return dump() == other.dump(); }

Json Json::part(const Value& part) const { return Json(std::shared_ptr<const Value>(value_, &part)); }

void Json::require(bool condition, std::string_view kind) const {
  if (!condition) throw InputError(fmt::format("expected {} in JSON, but found {:.60}", kind, dump()));
}

}  // namespace orrery::app
