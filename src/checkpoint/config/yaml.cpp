// YAML, with the types that OmegaConf gives to its scalars.
#include <yaml-cpp/depthguard.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <charconv>
#include <limits>
#include <ranges>

#include "base/error.h"
#include "base/files/text_file.h"
#include "checkpoint/config/references.h"
#include "checkpoint/config/tree_builder.h"

namespace voxport {
namespace {

// A config that lists a vocabulary of 50,000 pieces has 1 MB.
constexpr size_t kMaxYamlBytes = 8'000'000;

bool among(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, text) != words.end();
}

std::optional<int64_t> unsigned_integer(std::string_view digits) {
  int base = digits.starts_with('0') ? 8 : 10;
  if (digits.starts_with("0x") || digits.starts_with("0b")) {
    base = digits[1] == 'x' ? 16 : 2;
    digits.remove_prefix(2);
  }
  int64_t value = 0;
  const auto [end, error] =
      std::from_chars(std::to_address(digits.begin()), std::to_address(digits.end()), value, base);
  if (error != std::errc() || end != std::to_address(digits.end()) || digits.starts_with('-')) return std::nullopt;
  return value;
}

std::optional<double> unsigned_float(std::string_view digits) {
  if (among(digits, {".inf", ".Inf", ".INF"})) return std::numeric_limits<double>::infinity();
  if (among(digits, {".nan", ".NaN", ".NAN"})) return std::numeric_limits<double>::quiet_NaN();
  return digits.find_first_of(".eE") == std::string_view::npos ? std::nullopt : parse_number(digits);
}

// `y` and `n` are text, as they are to PyYAML.
void add_unquoted(TreeBuilder& tree, std::string_view text) {
  if (among(text, {"true", "True", "TRUE", "yes", "Yes", "YES", "on", "On", "ON"})) return tree.boolean(true);
  if (among(text, {"false", "False", "FALSE", "no", "No", "NO", "off", "Off", "OFF"})) return tree.boolean(false);
  const int sign = text.starts_with('-') ? -1 : 1;
  const std::string_view magnitude = text.substr(sign < 0 || text.starts_with('+') ? 1 : 0);
  if (magnitude.find_first_of(".0123456789") == 0) {
    const std::string digits = replace_all(magnitude, "_", "");
    if (const auto integer = unsigned_integer(digits)) return tree.integer(sign * *integer);
    if (const auto number = unsigned_float(digits)) return tree.number(sign * *number);
  }
  tree.text(text);
}

// yaml-cpp turns the escapes \N and \_ into the second byte of their UTF-8 alone.
std::string text_of(const YAML::Node& node) {
  std::string text;
  int awaited = 0;
  for (const char byte : node.Scalar()) {
    if (awaited == 0 && (byte == '\x85' || byte == '\xA0')) text += '\xC2';
    text += byte;
    awaited = std::max({awaited, std::countl_one(static_cast<uint8_t>(byte)), 1}) - 1;
  }
  return text;
}

void add_node(TreeBuilder& tree, const YAML::Node& node, size_t depth);

// The entries merged in with `<<` go first, the earliest of them last, since a later value replaces an earlier one.
void add_entries(TreeBuilder& tree, const YAML::Node& map, size_t depth) {
  check_settings_depth(depth);
  require(map.IsMap(), "line {}: only keys with values can be merged with <<", map.Mark().line + 1);
  const auto is_merge = [](const YAML::Node& key) { return key.Scalar() == "<<" && key.Tag() == "?"; };
  std::vector<YAML::Node> merged;
  for (const auto& entry : map) {
    if (!is_merge(entry.first)) continue;
    tree.spend(TreeBuilder::kValueBytes * (1 + entry.second.size()));
    if (!entry.second.IsSequence()) {
      merged.push_back(entry.second);
      continue;
    }
    for (const auto& item : entry.second) merged.push_back(item);
  }
  for (const YAML::Node& other : std::views::reverse(merged)) add_entries(tree, other, depth + 1);
  for (const auto& entry : map) {
    if (is_merge(entry.first)) continue;
    tree.key(entry.first.IsNull() ? "null" : text_of(entry.first));
    add_node(tree, entry.second, depth + 1);
  }
}

void add_node(TreeBuilder& tree, const YAML::Node& node, size_t depth) {
  if (node.IsMap()) {
    tree.begin_object();
    add_entries(tree, node, depth);
    tree.end();
  } else if (node.IsSequence()) {
    tree.begin_list();
    for (const auto& item : node) add_node(tree, item, depth + 1);
    tree.end();
  } else if (!node.IsScalar()) {
    tree.null();
  } else if (among(node.Tag(), {"!", "tag:yaml.org,2002:str"})) {
    tree.text(text_of(node));
  } else {
    tree.spend(node.Scalar().size());
    add_unquoted(tree, node.Scalar());
  }
}

// yaml-cpp takes in a whole run of brackets, at hundreds of bytes each, before it checks their depth. Those in quotes
// count here too, so the bound is loose.
void check_brackets(std::string_view text) {
  constexpr int64_t kMaxUnclosed = 20'000;
  int64_t unclosed = 0;
  for (const char c : text) {
    if (c == '[' || c == '{') ++unclosed;
    if ((c == ']' || c == '}') && unclosed > 0) --unclosed;
    if (unclosed > kMaxUnclosed) check_settings_depth(unclosed);
  }
}

YAML::Node load(const std::string& text) {
  if (text.size() > kMaxYamlBytes) {
    fail("{} is more than a YAML file may have ({})", format_bytes(text.size()), format_bytes(kMaxYamlBytes));
  }
  check_brackets(text);
  try {
    return YAML::Load(text);
  } catch (const YAML::DeepRecursion& error) {
    check_settings_depth(error.depth());
    throw;
  } catch (const YAML::Exception& error) {
    fail("not valid YAML: line {}, column {}: {}", error.mark.line + 1, error.mark.column + 1, repair_utf8(error.msg));
  }
}

}  // namespace

Config Config::parse_yaml(std::string_view bytes, std::string origin) {
  const std::string context = origin;
  return with_context(context, [&] {
    TreeBuilder tree;
    add_node(tree, load(decode_text(bytes)), 0);
    const Config written = tree.finish({});
    TreeBuilder resolved;
    add_resolved(resolved, written, written);
    return resolved.finish(std::move(origin));
  });
}

}  // namespace voxport
