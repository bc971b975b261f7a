#include "checkpoint/tensors/state_dict.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "checkpoint/config/pickled_settings.h"
#include "checkpoint/tensors/tensor_layout.h"

namespace voxport {
namespace {

using Kind = PickleValue::Kind;

// In order of preference; the first three as FunASR takes them.
constexpr std::array<std::string_view, 9> kWrappers = {
    "state_dict", "model_state_dict", "model", "model_state", "module", "net", "network", "weights", "params"};
constexpr size_t kMaxDepth = 32;
constexpr size_t kMaxNameBytes = 1000;

class Finder {
 public:
  std::vector<NamedTensorCall> find(const PickleValue& root) {
    unwrap(root);
    return std::move(found_);
  }

 private:
  // Empty for an optimizer's state, and for a dict inside itself.
  std::vector<PickleValue::Entry> enter(const PickleValue& dict) {
    const bool is_inside_itself = std::ranges::find(path_, &dict) != path_.end();
    path_.push_back(&dict);
    if (is_inside_itself) return {};
    auto entries = dict.entries();
    require(entries.empty() || path_.size() <= kMaxDepth, "its dicts nest more than {} levels deep", kMaxDepth);
    visited_ += entries.size();
    require(visited_ <= Pickle::kMaxValues, "its dicts expand to more than {} entries", Pickle::kMaxValues);
    const auto is_groups = [](const PickleValue::Entry& entry) { return entry.first->text == "param_groups"; };
    if (std::ranges::any_of(entries, is_groups)) entries.clear();
    return entries;
  }

  void unwrap(const PickleValue& dict) {
    const auto entries = enter(dict);
    for (const std::string_view wrapper : kWrappers) {
      for (const auto& [key, value] : entries) {
        if (found_.empty() && key->text == wrapper) unwrap(*value);
      }
    }
    if (found_.empty()) collect(entries, "");
    path_.pop_back();
  }

  void collect(const std::vector<PickleValue::Entry>& entries, const std::string& prefix) {
    for (const auto& [key, value] : entries) {
      if (key->kind != Kind::text || (value->kind != Kind::object && value->kind != Kind::dict)) continue;
      require(prefix.size() + key->text.size() <= kMaxNameBytes, "a name is longer than {} bytes", kMaxNameBytes);
      const std::string name = prefix + std::string(key->text);
      if (const TensorCall call = tensor_call(*value); !call.function.empty()) {
        require(found_.size() < kMaxTensors, "it has more tensors than the limit of {}", kMaxTensors);
        found_.push_back({name, call});
      } else if (!is_training_state(key->text)) {
        collect(enter(*value), name + ".");
        path_.pop_back();
      }
    }
  }

  std::vector<NamedTensorCall> found_;
  std::vector<const PickleValue*> path_;
  size_t visited_ = 0;
};

}  // namespace

TensorCall tensor_call(const PickleValue& value) {
  if (value.kind != Kind::object) return {};
  TensorCall call{value.text, value.arguments};
  if (call.function.starts_with("torch._utils._rebuild_parameter") && value.argument(0).kind == Kind::object) {
    call = {value.argument(0).text, value.argument(0).arguments};
  }
  if (call.function.starts_with("torch._tensor._rebuild_from_type")) {
    call = {call.arguments->item(0).text, &call.arguments->item(2)};
  }
  return call.function.starts_with("torch._utils._rebuild_") ? call : TensorCall{};
}

std::vector<NamedTensorCall> find_state_dict(const PickleValue& root) {
  auto found = Finder().find(root);
  if (!found.empty()) return found;
  for (const PickleValue* value : {&root, &root["model"]}) {
    require(!value->attribute("_modules").has_keys,
            "it holds a whole pickled {}, which needs Python; save its state_dict() instead", value->text);
  }
  return {};
}

}  // namespace voxport
