#include "checkpoint/config/config.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/utf8.h"

namespace voxport {
namespace {

using Json = nlohmann::ordered_json;

constexpr int64_t kMaxSize = int64_t{1} << 24;

std::string written(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

std::string excerpt(const Json& value) {
  constexpr size_t kLength = 80;
  if (value.is_number_float() && !std::isfinite(value.get<double>())) return fmt("{}", value.get<double>());
  const std::string text = written(value);
  return text.size() <= kLength ? text : repair_utf8(text.substr(0, kLength)) + "...";
}

// Python writes some whole numbers as 16000.0.
bool is_integer(const Json& value) {
  if (value.is_number_unsigned()) return value.get<uint64_t>() <= INT64_MAX;
  if (!value.is_number_float()) return value.is_number();
  const auto number = value.get<double>();
  return std::abs(number) <= 0x1p53 && number == std::floor(number);
}

std::string path_below(const std::string& path, std::string_view key) {
  return path.empty() ? std::string(key) : fmt("{}.{}", path, key);
}

}  // namespace

Config::Config(Json tree, std::string origin)
    : node_(std::make_shared<const Json>(std::move(tree))), origin_(std::move(origin)) {}

Config Config::child(const Json* node, std::string path) const {
  Config result;
  if (node != nullptr) result.node_ = std::shared_ptr<const Json>(node_, node);
  result.origin_ = origin_;
  result.path_ = std::move(path);
  return result;
}

Config Config::operator[](std::string_view key) const {
  const auto found = json().find(key);
  return child(found == json().end() ? nullptr : &*found, path_below(path_, key));
}

Config::operator bool() const { return !json().is_null(); }
bool Config::has(std::string_view key) const { return json().contains(key); }
bool Config::is_object() const { return json().is_object(); }
bool Config::is_list() const { return json().is_array(); }
bool Config::is_text() const { return json().is_string(); }

void Config::require_type(bool matches, std::string_view expected) const {
  if (matches) return;
  if (!node_) fail("{} is missing; expected {}", where(), expected);
  fail("{} is {}; expected {}", where(), excerpt(json()), expected);
}

int64_t Config::integer() const {
  require_type(is_integer(json()), "an integer");
  return json().get<int64_t>();
}

int64_t Config::size() const {
  require_type(is_integer(json()) && integer() >= 1 && integer() <= kMaxSize, "an integer from 1 to 16777216");
  return integer();
}

double Config::number() const {
  require_type(json().is_number(), "a number");
  return json().get<double>();
}

bool Config::boolean() const {
  require_type(json().is_boolean(), "true or false");
  return json().get<bool>();
}

std::string Config::text() const {
  require_type(is_text(), "text");
  return json().get<std::string>();
}

std::vector<int64_t> Config::integers() const {
  std::vector<int64_t> values;
  for (const Config& item : items()) values.push_back(item.integer());
  return values;
}

std::vector<Config> Config::items() const {
  require_type(is_list(), "a list");
  std::vector<Config> result;
  for (const Json& item : json()) result.push_back(child(&item, fmt("{}[{}]", path_, result.size())));
  return result;
}

std::vector<std::string> Config::keys() const {
  std::vector<std::string> result;
  for (auto& entry : entries()) result.push_back(std::move(entry.first));
  return result;
}

std::vector<std::pair<std::string, Config>> Config::entries() const {
  require_type(is_object(), "keys with values");
  std::vector<std::pair<std::string, Config>> result;
  for (const auto& [key, value] : json().get_ref<const Json::object_t&>()) {
    result.emplace_back(key, child(&value, path_below(path_, key)));
  }
  return result;
}

int64_t Config::integer_or(int64_t fallback) const { return *this ? integer() : fallback; }
int64_t Config::size_or(int64_t fallback) const { return *this ? size() : fallback; }
double Config::number_or(double fallback) const { return *this ? number() : fallback; }
bool Config::boolean_or(bool fallback) const { return *this ? boolean() : fallback; }
std::string Config::text_or(std::string_view fallback) const { return *this ? text() : std::string(fallback); }

void Config::expect(std::initializer_list<std::string_view> supported) const {
  if (!*this) return;
  const std::string value = is_text() ? text() : replace_all(written(json()), "\"", "");
  const auto matches = [&](std::string_view option) {
    return option == value || (json().is_number() && parse_number(option) == number());
  };
  if (std::ranges::any_of(supported, matches)) return;
  if (std::empty(supported)) fail("{} is {}, but that setting is not supported", where(), excerpt(json()));
  fail("{} is {}, which is not supported; expected {}", where(), excerpt(json()), join(supported, " or "));
}

std::string Config::where() const {
  return origin_.empty() || path_.empty() ? origin_ + path_ : fmt("{}: {}", origin_, path_);
}

const Json& Config::json() const {
  static const Json kNull;
  return node_ ? *node_ : kNull;
}

}  // namespace voxport
