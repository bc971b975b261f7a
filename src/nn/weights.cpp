#include "nn/weights.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/error.h"

namespace voxport {

namespace {

// gain direction / |direction|. The gain has one axis longer than 1 at most, and there is a norm for each place on it.
Tensor with_weight_norm(const Tensor& gain, const Tensor& direction) {
  const std::span<const float> v = direction.values<float>();
  const auto axis = std::ranges::max_element(gain.sizes()) - gain.sizes().begin();
  const auto run = static_cast<size_t>(element_count({direction.sizes().begin() + axis + 1, direction.sizes().end()}));
  std::vector<double> factors(gain.count());
  const auto for_each_element = [&](const auto& visit) {
    for (size_t start = 0; start < v.size(); start += run) {
      double& factor = factors[start / run % factors.size()];
      for (size_t i = start; i < start + run; ++i) visit(i, factor);
    }
  };
  for_each_element([&](size_t i, double& squares) { squares += static_cast<double>(v[i]) * v[i]; });
  for (size_t i = 0; i < factors.size(); ++i) factors[i] = gain.values<float>()[i] / std::sqrt(factors[i]);
  Tensor weight = Tensor::uninitialized(DType::f32, direction.sizes());
  const std::span<float> result = weight.values<float>();
  for_each_element([&](size_t i, double factor) { result[i] = static_cast<float>(v[i] * factor); });
  return weight;
}

}  // namespace

struct Weights::Record {
  const StoredTensors& tensors() const { return renamed ? *renamed : checkpoint.tensors(); }

  Checkpoint checkpoint;
  std::optional<StoredTensors> renamed;
  std::map<std::string, Value> used;
  std::map<std::string, Value> derived;
  std::vector<std::string> ignored;
};

Weights::Weights(const Checkpoint& checkpoint, const std::function<std::string(std::string)>& rename)
    : record_(std::make_shared<Record>(checkpoint)) {
  if (!rename) return;
  StoredTensors& renamed = record_->renamed.emplace();
  for (const auto& [name, tensor] : checkpoint.tensors()) {
    const auto [place, is_new] = renamed.emplace(rename(name), tensor);
    require(is_new, "{} has the tensor {} twice, under different names", checkpoint.weights_name(), place->first);
  }
}

Weights Weights::operator[](std::string_view name) const {
  Weights scope = *this;
  if (!name.empty()) scope.prefix_.append(name).append(".");
  return scope;
}

bool Weights::has(std::string_view name) const {
  const StoredTensors& tensors = record_->tensors();
  const std::string full = prefix_ + std::string(name);
  const auto inside = tensors.lower_bound(full + ".");
  return tensors.contains(full) || (inside != tensors.end() && inside->first.starts_with(full + "."));
}

const StoredTensor& Weights::stored(const std::string& name) const {
  const Checkpoint& checkpoint = record_->checkpoint;
  const auto found = record_->tensors().find(name);
  if (found == record_->tensors().end()) {
    fail("{} lacks the tensor {}, which the config calls for; do the config and the weights belong together?",
         checkpoint.weights_name(), name);
  }
  return found->second;
}

std::optional<std::pair<std::string, std::string>> Weights::normed_parts(std::string_view name) const {
  if (name != "weight" || has(name)) return std::nullopt;
  if (has("weight_g")) return std::pair("weight_g", "weight_v");
  if (has("parametrizations"))
    return std::pair("parametrizations.weight.original0", "parametrizations.weight.original1");
  return std::nullopt;
}

const Sizes& Weights::sizes(std::string_view name) const {
  const auto parts = normed_parts(name);
  return stored(prefix_ + (parts ? parts->second : std::string(name))).sizes;
}

int64_t Weights::size(std::string_view name, size_t axis) const {
  const Sizes& all = sizes(name);
  require(axis < all.size() && all[axis] > 0, "the tensor {}{} in {} cannot have the shape {}", prefix_, name,
          record_->checkpoint.weights_name(), to_string(all));
  return all[axis];
}

int64_t Weights::count(int64_t step) const {
  int64_t found = 0;
  while (has(std::to_string(found * step))) ++found;
  return found;
}

Value Weights::tensor(std::string_view name, const Sizes& sizes) const {
  if (const auto parts = normed_parts(name)) {
    return derived(name, [&] {
      const Sizes& given = this->sizes(parts->first);
      const auto axis = static_cast<size_t>(std::ranges::max_element(given) - given.begin());
      Sizes gain_sizes(sizes.size(), 1);
      if (axis < sizes.size()) gain_sizes[axis] = sizes[axis];
      const Value gain = tensor(parts->first, gain_sizes);
      const Value direction = tensor(parts->second, sizes);
      const auto make = [=] { return with_weight_norm(make_tensor(gain), make_tensor(direction)); };
      return constant(DType::f32, sizes, make, prefix_ + std::string(name));
    });
  }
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
  for (const auto& [name, tensor] : record_->tensors()) {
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
