#include "checkpoint/config/pickled_settings.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/utf8.h"
#include "checkpoint/config/references.h"

namespace voxport {
namespace {

using Kind = PickleValue::Kind;

// For one entry of the checkpoint: about 200,000 values.
constexpr uint64_t kMaxEntryBytes = kMaxExpandedSettingsBytes / 8;

bool is_tensor(const PickleValue& value) {
  return value.kind == Kind::object && value.text.starts_with("torch.") &&
         value.text.find("._rebuild_") != std::string_view::npos;
}

bool is_omegaconf(const PickleValue& value) {
  return value.kind == Kind::object && value.text.starts_with("omegaconf.");
}

std::optional<std::string> key_text(const PickleValue& key) {
  if (key.kind == Kind::text) return repair_utf8(key.text);
  if (key.kind == Kind::integer) return std::to_string(key.integer);
  return std::nullopt;
}

class Converter {
 public:
  // Inside an OmegaConf container, references wait for the outermost one.
  enum class References : uint8_t { resolve, keep };

  Converter(TreeBuilder& tree, References references) : tree_(tree), references_(references) {}

  void add(const PickleValue& value) {
    if (std::ranges::find(active_, &value) != active_.end()) return tree_.null();
    active_.push_back(&value);
    // An OmegaConf level takes two values here.
    check_settings_depth(active_.size() / 2);
    add_content(value);
    active_.pop_back();
  }

 private:
  void add_content(const PickleValue& value) {
    if (value.kind == Kind::boolean) return tree_.boolean(value.integer != 0);
    if (value.kind == Kind::integer) return tree_.integer(value.integer);
    if (value.kind == Kind::number) return tree_.number(value.number);
    if (value.kind == Kind::text) return tree_.text(repair_utf8(value.text));
    if (is_omegaconf(value)) return add_omegaconf(value);
    if (value.has_keys || value.text == "collections.OrderedDict") return add_entries(value);
    if (value.kind == Kind::list || !value.items.empty()) return add_items(value);
    if (value.state != nullptr && value.state->has_keys) return add(*value.state);
    tree_.null();
  }

  void add_items(const PickleValue& list) {
    tree_.begin_list();
    for (const PickleValue* item : list.items) add(*item);
    tree_.end();
  }

  void add_entries(const PickleValue& dict) {
    tree_.begin_object();
    for (const auto& [key, value] : dict.entries()) {
      tree_.spend(1 + key->text.size());
      const std::optional<std::string> name = key_text(*key);
      if (!name || is_tensor(*value)) continue;
      tree_.key(*name);
      add(*value);
    }
    tree_.end();
  }

  const PickleValue& attribute(const PickleValue& node, std::string_view name) {
    if (node.state != nullptr) tree_.spend(node.state->items.size());
    return node.attribute(name);
  }

  void add_omegaconf(const PickleValue& node) {
    if (references_ == References::keep) {
      return add(attribute(node, node.text.ends_with("Config") ? "_content" : "_val"));
    }
    // A part of a larger config is pickled with the whole, from which its references count.
    const PickleValue* root = &node;
    for (size_t depth = 0; is_omegaconf(attribute(*root, "_parent")); ++depth) {
      check_settings_depth(depth);
      root = &attribute(*root, "_parent");
    }
    const Config settings = as_written(node);
    add_resolved(tree_, settings, root == &node ? settings : as_written(*root));
  }

  Config as_written(const PickleValue& node) {
    TreeBuilder written(kMaxEntryBytes);
    Converter(written, References::keep).add(node);
    tree_.spend(written.spent());
    return written.finish({});
  }

  TreeBuilder& tree_;
  References references_;
  // The values being added; one that contains itself is null the second time.
  std::vector<const PickleValue*> active_;
};

}  // namespace

bool is_training_state(std::string_view key) {
  constexpr std::array<std::string_view, 10> kStarts = {"optim",     "last_optim",  "scheduler", "lr_scheduler",
                                                        "scaler",    "amp_",        "rng_",      "loops",
                                                        "callbacks", "param_groups"};
  return key.find('.') == std::string_view::npos &&
         std::ranges::any_of(kStarts, [&](std::string_view start) { return key.starts_with(start); });
}

Config settings_in(const PickleValue& root, std::string origin) {
  TreeBuilder tree(UINT64_MAX);
  tree.begin_object();
  uint64_t spent = 0;
  for (const auto& [key, value] : root.entries()) {
    spent += key->text.size();
    if (spent > kMaxExpandedSettingsBytes) break;
    if (key->kind != Kind::text || is_training_state(key->text) || is_tensor(*value)) continue;
    if (value->has_keys && is_tensor(value->item(1))) continue;

    // The list stands for the level that the entry will have, so that both trees agree on what is too deep.
    TreeBuilder entry(kMaxEntryBytes);
    try {
      entry.begin_list();
      Converter(entry, Converter::References::resolve).add(*value);
      entry.end();
    } catch (const Error&) {
      spent += kMaxEntryBytes;
      continue;
    }
    spent += entry.spent();
    tree.key(repair_utf8(key->text));
    tree.copy(entry.finish({}).items().front().json());
  }
  tree.end();
  return tree.finish(std::move(origin));
}

}  // namespace voxport
