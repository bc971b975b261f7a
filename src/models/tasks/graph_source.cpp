#include "models/tasks/graph_source.h"

#include <cmath>

#include "base/error.h"

namespace voxport {
namespace {

int64_t bounded_integer(const std::string& key, std::string_view text, int64_t lowest, int64_t highest) {
  const std::optional<int64_t> value = parse_integer(trim(text));
  if (!value || *value < lowest || *value > highest) {
    fail("the graph's metadata has '{}' for {}, where an integer from {} to {} belongs", text, key, lowest, highest);
  }
  return *value;
}

}  // namespace

const std::string& Metadata::text(const std::string& key) const {
  require(has(key), "the graph's metadata lacks {}; export the model again", key);
  return entries_.at(key);
}

std::string Metadata::text_or(const std::string& key, std::string_view fallback) const {
  return has(key) ? text(key) : std::string(fallback);
}

int64_t Metadata::integer(const std::string& key, int64_t lowest, int64_t highest) const {
  return bounded_integer(key, text(key), lowest, highest);
}

std::vector<int64_t> Metadata::integers(const std::string& key, int64_t highest) const {
  const std::string list = text_or(key, "");
  std::vector<int64_t> values;
  for (const std::string_view field : split(list, ',')) values.push_back(bounded_integer(key, field, 0, highest));
  return values;
}

std::vector<float> Metadata::numbers(const std::string& key) const {
  std::vector<float> values;
  for (const std::string_view field : split(text(key), ',')) {
    values.push_back(static_cast<float>(parse_number(trim(field)).value_or(NAN)));
    require(std::isfinite(values.back()), "the graph's metadata has '{}' among the numbers of {}", field, key);
  }
  return values;
}

Config GraphSource::config(std::string_view ending) const {
  return has_file(ending) ? Config::parse_json(file(ending).view(), std::string(ending)) : Config();
}

fs::path GraphSource::published_file() const { fail("these are not the files that its makers publish"); }

void check_token_count(int64_t listed, int64_t in_graph) {
  require(listed == in_graph, "the token list has {} tokens, but the graph has {}; do they belong together?", listed,
          in_graph);
}

}  // namespace voxport
