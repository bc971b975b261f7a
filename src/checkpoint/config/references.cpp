#include "checkpoint/config/references.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace voxport {
namespace {

using Json = nlohmann::ordered_json;
// The path from the root to a value, which is its last element. Empty for no value.
using Place = std::vector<const Json*>;

std::string_view text_of(const Json& value) {
  return value.is_string() ? std::string_view(value.get_ref<const std::string&>()) : std::string_view();
}

const Json* child_of(const Json& parent, std::string_view key) {
  if (parent.is_array()) {
    const int64_t index = parse_integer(key).value_or(-1);
    return index >= 0 && index < std::ssize(parent) ? &parent[static_cast<size_t>(index)] : nullptr;
  }
  const auto found = parent.find(key);
  return found == parent.end() ? nullptr : &*found;
}

class Resolver {
 public:
  Resolver(TreeBuilder& tree, const Json& root) : tree_(tree), root_(root) {}

  void add(Place& place) {
    const Json& value = *place.back();
    if (value.is_structured()) return add_children(place);
    if (text_of(value).find("${") == std::string_view::npos) return tree_.copy(value);
    Place target = follow(place);
    if (target.empty() || is_active(target.back())) return tree_.copy(value);
    if (target.back()->is_string()) return tree_.text(spell(target));
    add(target);
  }

 private:
  bool is_active(const Json* value) const { return std::ranges::find(active_, value) != active_.end(); }

  void add_children(Place& place) {
    const Json& parent = *place.back();
    active_.push_back(&parent);
    parent.is_object() ? tree_.begin_object() : tree_.begin_list();
    for (auto child = parent.begin(); child != parent.end(); ++child) {
      if (parent.is_object()) tree_.key(child.key());
      place.push_back(&*child);
      add(place);
      place.pop_back();
    }
    tree_.end();
    active_.pop_back();
  }

  // What the value names if it is one reference and no more; otherwise the value itself.
  Place follow(const Place& place) {
    const std::string_view text = text_of(*place.back());
    tree_.spend(text.size());
    if (!text.starts_with("${") || text.find('}') != text.size() - 1) return place;
    return find(text.substr(2, text.size() - 3), place);
  }

  Place find(std::string_view reference, const Place& from) {
    const size_t dots = reference.find_first_not_of('.');
    if (dots >= from.size() || is_active(from.back())) return {};
    active_.push_back(from.back());
    check_settings_depth(active_.size());
    Place place = dots == 0 ? Place{&root_} : Place(from.begin(), from.end() - static_cast<ptrdiff_t>(dots));
    const std::string path = replace_all(replace_all(trim(reference.substr(dots)), "[", "."), "]", "");
    for (const std::string_view key : split(path, '.')) {
      tree_.spend(TreeBuilder::kValueBytes + (place.back()->is_object() ? place.back()->size() : 0));
      place.push_back(child_of(*place.back(), key));
      place = place.back() == nullptr ? Place() : follow(place);
      if (place.empty()) break;
    }
    active_.pop_back();
    return path.empty() ? Place() : place;
  }

  // A scalar as text, with the references in it spelt out.
  std::string spell(const Place& place) {
    const Json& value = *place.back();
    if (value.is_null()) return "None";
    if (value.is_boolean()) return value.get<bool>() ? "True" : "False";
    if (value.is_number()) return value.dump();
    std::string result;
    for (std::string_view rest = text_of(value); !rest.empty();) {
      const size_t start = rest.find("${");
      const size_t end = rest.find('}', start);
      if (end == std::string_view::npos) return result.append(rest);
      const Place target = find(rest.substr(start + 2, end - start - 2), place);
      if (target.empty() || target.back()->is_structured() || target.back() == &value || is_active(target.back())) {
        result += rest.substr(0, end + 1);
      } else {
        active_.push_back(&value);
        const std::string part = spell(target);
        active_.pop_back();
        tree_.spend(part.size());
        result.append(rest.substr(0, start)).append(part);
      }
      rest.remove_prefix(end + 1);
    }
    return result;
  }

  TreeBuilder& tree_;
  const Json& root_;
  // The values being resolved; meeting one of them again means a cycle.
  std::vector<const Json*> active_;
};

}  // namespace

void add_resolved(TreeBuilder& tree, const Config& settings, const Config& root) {
  Place place{&settings.json()};
  Resolver(tree, root.json()).add(place);
}

}  // namespace voxport
