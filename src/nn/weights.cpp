#include "nn/weights.h"

#include <algorithm>
#include <map>

#include "base/error.h"

namespace voxport {

struct Weights::Record {
  Checkpoint checkpoint;
  std::map<std::string, Value> used;
  std::map<std::string, Value> derived;
  std::vector<std::string> ignored;
};

Weights::Weights(const Checkpoint& checkpoint) : record_(std::make_shared<Record>(checkpoint)) {}

Weights Weights::operator[](std::string_view name) const {
  Weights scope = *this;
  if (!name.empty()) scope.prefix_.append(name).append(".");
  return scope;
}

bool Weights::has(std::string_view name) const {
  const StoredTensors& tensors = record_->checkpoint.tensors();
  const std::string full = prefix_ + std::string(name);
  const auto inside = tensors.lower_bound(full + ".");
  return tensors.contains(full) || (inside != tensors.end() && inside->first.starts_with(full + "."));
}

const StoredTensor& Weights::stored(const std::string& name) const {
  const Checkpoint& checkpoint = record_->checkpoint;
  const auto found = checkpoint.tensors().find(name);
  if (found == checkpoint.tensors().end()) {
    fail("{} lacks the tensor {}, which the config calls for; do the config and the weights belong together?",
         checkpoint.weights_name(), name);
  }
  return found->second;
}

const Sizes& Weights::sizes(std::string_view name) const { return stored(prefix_ + std::string(name)).sizes; }

Value Weights::tensor(std::string_view name, const Sizes& sizes) const {
  const std::string full = prefix_ + std::string(name);
  const StoredTensor& source = stored(full);
  if (source.sizes != sizes) {
    fail("the tensor {} in {} has the shape {}, but the config calls for {}; do they belong together?", full,
         record_->checkpoint.weights_name(), to_string(source.sizes), to_string(sizes));
  }
  if (!source.foreign_type.empty() || !is_float(source.dtype)) {
    fail("the tensor {} in {} holds {}, not fp32, fp16 or bf16; convert the model as it was before quantizing", full,
         record_->checkpoint.weights_name(), source.foreign_type.empty() ? name_of(source.dtype) : source.foreign_type);
  }
  Value& value = record_->used[full];
  if (!value) value = constant(DType::f32, sizes, [load = source.load] { return load().to(DType::f32); }, full);
  return value;
}

Value Weights::unconverted(std::string_view name, const Sizes& sizes) const {
  const Value converted = tensor(name, sizes);
  const StoredTensor& source = stored(converted.name());
  return derived(name, [&] { return constant(source.dtype, sizes, source.load, converted.name()); });
}

Value Weights::derived(std::string_view name, const std::function<Value()>& make) const {
  Value& value = record_->derived[prefix_ + std::string(name)];
  if (!value) value = make();
  return value;
}

void Weights::ignore(std::string_view name) const { record_->ignored.push_back(prefix_ + std::string(name) + "."); }

void Weights::check_all_used() const {
  std::vector<std::string> unused;
  for (const auto& [name, tensor] : record_->checkpoint.tensors()) {
    const auto covers = [path = name + "."](const std::string& scope) { return path.starts_with(scope); };
    if (!record_->used.contains(name) && std::ranges::none_of(record_->ignored, covers)) unused.push_back(name);
  }
  if (unused.empty()) return;
  const size_t count = unused.size();
  unused.resize(std::min<size_t>(count, 3));
  fail("{} holds {} tensor{} that the config has no place for ({}{}); do the config and the weights belong together?",
       record_->checkpoint.weights_name(), count, count == 1 ? "" : "s", join(unused), count > 3 ? ", ..." : "");
}

}  // namespace voxport
