#include "checkpoint/config/tree_builder.h"

#include <nlohmann/json.hpp>
#include <unordered_map>

#include "base/error.h"

namespace voxport {
namespace {

using Json = nlohmann::ordered_json;

// ordered_json searches all its keys at each insertion, which takes minutes for a vocabulary.
Json make_object(const std::vector<std::string>& keys, Json::array_t& values) {
  Json result = Json::object();
  Json::object_t::Container& entries = result.get_ref<Json::object_t&>();
  entries.reserve(keys.size());
  std::unordered_map<std::string_view, size_t> places(keys.size());
  for (size_t i = 0; i < keys.size(); ++i) {
    const auto [place, is_new] = places.emplace(keys[i], entries.size());
    if (is_new) entries.emplace_back(keys[i], nullptr);
    entries[place->second].second = std::move(values.at(i));
  }
  return result;
}

}  // namespace

// A list or object that has not ended. The first level holds the result.
struct TreeBuilder::Level {
  bool is_object = false;
  std::vector<std::string> keys;
  Json::array_t values;
};

void check_settings_depth(size_t depth) {
  require(depth <= kMaxSettingsDepth, "it nests more than {} levels deep", kMaxSettingsDepth);
}

TreeBuilder::TreeBuilder(uint64_t max_bytes) : levels_(1), max_bytes_(max_bytes) {}
TreeBuilder::~TreeBuilder() = default;

void TreeBuilder::spend(uint64_t bytes) {
  spent_ += bytes;
  if (spent_ > max_bytes_) fail("it expands to more than {} of settings", format_bytes(max_bytes_));
}

void TreeBuilder::add(Json&& value) {
  spend(kValueBytes);
  levels_.back().values.push_back(std::move(value));
}

void TreeBuilder::null() { add(nullptr); }
void TreeBuilder::boolean(bool value) { add(value); }
void TreeBuilder::integer(int64_t value) { add(value); }
void TreeBuilder::number(double value) { add(value); }

void TreeBuilder::text(std::string_view value) {
  spend(value.size());
  add(value);
}

void TreeBuilder::copy(const Json& value) {
  if (value.is_string()) return text(value.get_ref<const std::string&>());
  if (value.is_primitive()) return add(Json(value));
  begin(value.is_object());
  for (auto item = value.begin(); item != value.end(); ++item) {
    if (value.is_object()) key(item.key());
    copy(*item);
  }
  end();
}

void TreeBuilder::begin(bool is_object) {
  check_settings_depth(levels_.size());
  levels_.push_back({.is_object = is_object});
}

void TreeBuilder::begin_list() { begin(false); }
void TreeBuilder::begin_object() { begin(true); }

void TreeBuilder::key(std::string_view name) {
  spend(name.size());
  levels_.back().keys.emplace_back(name);
}

void TreeBuilder::end() {
  Level level = std::move(levels_.back());
  levels_.pop_back();
  add(level.is_object ? make_object(level.keys, level.values) : Json(std::move(level.values)));
}

Config TreeBuilder::finish(std::string origin) { return {std::move(levels_.front().values.at(0)), std::move(origin)}; }

}  // namespace voxport
