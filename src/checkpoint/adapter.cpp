#include "checkpoint/adapter.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/error.h"

namespace voxport {
namespace {

// People train with 4 to 256.
constexpr int64_t kMostRank = 2048;

// The tensors of one adapted layer, by PEFT's names for them, such as "lora_A.weight".
using LoraParts = std::map<std::string, StoredTensor, std::less<>>;

struct SortedAdapter {
  std::map<std::string, LoraParts> layers;
  StoredTensors replacements;
};

SortedAdapter sort_by_layer(const StoredTensors& adapter) {
  constexpr std::string_view kPrefix = "base_model.model.";
  SortedAdapter sorted;
  for (const auto& [saved, tensor] : adapter) {
    require(saved.starts_with(kPrefix), "the name of its tensor {} does not start with {}", saved, kPrefix);
    require(tensor.foreign_type.empty(), "its tensor {} has the type {}", saved, tensor.foreign_type);
    std::vector<std::string_view> path = split(std::string_view(saved).substr(kPrefix.size()), '.');
    if (std::ranges::count(path, "original_module") > 0) continue;
    for (const std::string_view wrapper : {"base_layer", "modules_to_save", "default"}) std::erase(path, wrapper);
    const auto part = std::ranges::find_if(path, [](std::string_view name) { return name.starts_with("lora_"); });
    const std::string name = join(std::vector(path.begin(), part), ".");
    if (part == path.end()) {
      sorted.replacements.emplace(name, tensor);
    } else {
      sorted.layers[name].emplace(join(std::vector(part, path.end()), "."), tensor);
    }
  }
  return sorted;
}

// PEFT takes the keys for regular expressions that match the end of a layer's name.
double alpha_of(const std::string& layer, const Config& config) {
  if (config["alpha_pattern"]) {
    for (const auto& [pattern, alpha] : config["alpha_pattern"].entries()) {
      const std::string name = replace_all(pattern, "\\.", ".");
      require(name.find_first_of("\\*+?|()[]{}$") == name.npos && name.find('^', 1) == name.npos,
              "{} is a regular expression; only the names of layers are supported", alpha.where());
      if (name == layer || name == "^" + layer || layer.ends_with("." + name)) return alpha.number();
    }
  }
  return config["lora_alpha"].number();
}

// row += factor * other. Loops over blocks of a fixed size are the ones that compilers turn into SIMD.
void add_scaled(std::span<float> row, float factor, const float* other) {
  constexpr size_t kBlock = 16;
  size_t start = 0;
  for (; start + kBlock <= row.size(); start += kBlock) {
    std::array<float, kBlock> block{};
    for (size_t lane = 0; lane < kBlock; ++lane) block[lane] = row[start + lane] + (factor * other[start + lane]);
    std::ranges::copy(block, &row[start]);
  }
  for (; start < row.size(); ++start) row[start] += factor * other[start];
}

// W + scale * B A (Hu et al., 2021), for W [out, ...], A [rank, ...] and B [out, rank]. With DoRA (Liu et al., 2024),
// each row is then given its trained length.
Tensor with_update(const Tensor& weight, const Tensor& a, const Tensor& b, float scale, const Tensor& lengths) {
  Tensor merged = Tensor::of(weight.values<const float>(), weight.sizes());
  const int64_t width = weight.count() / weight.size(0);
  const int64_t rank = a.size(0);
  std::vector<float> update(width);
  for (int64_t out = 0; out < weight.size(0); ++out) {
    std::ranges::fill(update, 0.0F);
    for (int64_t k = 0; k < rank; ++k)
      add_scaled(update, b.values<const float>()[(out * rank) + k], &a.values<const float>()[k * width]);
    const std::span<float> row = merged.values<float>().subspan(out * width, width);
    add_scaled(row, scale, update.data());
    if (!lengths) continue;
    double squares = 0;
    for (const float value : row) squares += static_cast<double>(value) * value;
    const auto factor = static_cast<float>(squares > 0 ? lengths.values<const float>()[out] / std::sqrt(squares) : 0);
    for (float& value : row) value *= factor;
  }
  return merged;
}

Tensor floats_of(const StoredTensor& stored) { return stored.load ? stored.load().to(DType::f32) : Tensor(); }

StoredTensor& float_tensor(StoredTensors& tensors, const std::string& name) {
  const auto found = tensors.find(name);
  require(found != tensors.end(), "the base has no tensor {}; is the adapter for another model?", name);
  require(found->second.foreign_type.empty() && is_float(found->second.dtype),
          "the base's {} is quantized; give `base` the model in floats", name);
  return found->second;
}

// Returns the names of the tensors that it changes.
std::vector<std::string> merge_layer(const std::string& layer, LoraParts parts, const Config& config,
                                     StoredTensors& tensors) {
  const auto take = [&](const char* name) {
    const auto found = parts.extract(name);
    return found ? found.mapped() : StoredTensor{};
  };
  // A table's rows are its inputs, so its factors are those of its transpose.
  const bool is_table = parts.contains("lora_embedding_A");
  const StoredTensor a = take(is_table ? "lora_embedding_A" : "lora_A.weight");
  const StoredTensor b = take(is_table ? "lora_embedding_B" : "lora_B.weight");
  const StoredTensor b_bias = take("lora_B.bias");
  const StoredTensor lengths =
      take(parts.contains("lora_magnitude_vector") ? "lora_magnitude_vector" : "lora_magnitude_vector.weight");
  if (!parts.empty())
    fail("its tensor {}.{} belongs to a kind of LoRA that is not supported", layer, parts.begin()->first);
  require(a.load && b.load && config["use_dora"].boolean_or(false) == static_cast<bool>(lengths.load),
          "its tensors for {} are not all those that {} calls for", layer, kAdapterConfig);

  std::vector<std::string> changed = {layer + ".weight"};
  StoredTensor& weight = float_tensor(tensors, changed[0]);
  Sizes sizes = weight.sizes;
  if (is_table) std::ranges::reverse(sizes);
  require(sizes.size() >= 2 && (!is_table || sizes.size() == 2) && element_count(sizes) > 0 &&
              a.sizes.size() == sizes.size() && b.sizes.size() >= 2 &&
              std::equal(sizes.begin() + 1, sizes.end(), a.sizes.begin() + 1) && b.sizes[0] == sizes[0] &&
              element_count(b.sizes) / sizes[0] == a.sizes[0] &&
              (!lengths.load || element_count(lengths.sizes) == sizes[0]),
          "its factors {} and {} do not fit the base's {} {}; is the adapter for another size of model?",
          to_string(b.sizes), to_string(a.sizes), changed[0], to_string(weight.sizes));
  const int64_t rank = a.sizes[0];
  require(rank > 0 && rank <= kMostRank, "{} has the rank {}, and the limit is {}", layer, rank, kMostRank);
  const auto scale = static_cast<float>(
      alpha_of(layer, config) / (config["use_rslora"].boolean_or(false) ? std::sqrt(rank) : static_cast<double>(rank)));

  weight.load = [=, base = weight] {
    const Tensor own = floats_of(base);
    const Tensor merged =
        with_update(is_table ? own.transposed() : own, floats_of(a), floats_of(b), scale, floats_of(lengths));
    return is_table ? merged.transposed() : merged;
  };
  weight.dtype = DType::f32;
  if (!b_bias.load) return changed;

  StoredTensor& bias = float_tensor(tensors, changed.emplace_back(layer + ".bias"));
  require(bias.sizes == b_bias.sizes, "its bias for {} does not fit the base's", layer);
  bias.load = [=, base = bias] {
    const Tensor own = floats_of(base);
    Tensor sum = Tensor::of(own.values<const float>(), own.sizes());
    add_scaled(sum.values<float>(), scale, floats_of(b_bias).values<const float>().data());
    return sum;
  };
  bias.dtype = DType::f32;
  return changed;
}

}  // namespace

void check_adapter_config(const Config& config) {
  require(config["peft_type"].text() == "LORA",
          "it is of the kind {}, and only LoRA, rsLoRA and DoRA are supported; merge it with PEFT's merge_and_unload()",
          config["peft_type"].text());
  // The others, such as PiSSA, change the base's weights before training, and do not save them.
  config["init_lora_weights"].expect({"true", "false", "gaussian", "eva", "orthogonal"});
  for (const char* key : {"fan_in_fan_out", "use_qalora"}) config[key].expect({"false"});
  for (const char* key :
       {"layer_replication", "target_parameters", "trainable_token_indices", "alora_invocation_tokens", "use_bdlora",
        "arrow_config", "kasa_config", "monteclora_config"}) {
    config[key].expect({"[]"});
  }
}

std::set<std::string, std::less<>> merge_adapter(const StoredTensors& adapter, const Config& config,
                                                 StoredTensors& tensors) {
  check_adapter_config(config);
  const auto [layers, replacements] = sort_by_layer(adapter);
  std::set<std::string, std::less<>> changed;
  for (const std::string_view name : {kTiedTokenTable, kTiedOutputTable}) {
    const bool is_trained =
        replacements.contains(name) || layers.contains(std::string(name.substr(0, name.rfind('.'))));
    if (!is_trained || !tensors.contains(kTiedTokenTable)) continue;
    tensors.emplace(kTiedOutputTable, tensors.find(kTiedTokenTable)->second);
    changed.emplace(kTiedOutputTable);
  }
  for (const auto& [name, tensor] : replacements) {
    tensors.insert_or_assign(name, tensor);
    changed.insert(name);
  }
  for (const auto& [layer, parts] : layers) {
    for (const std::string& name : merge_layer(layer, parts, config, tensors)) changed.insert(name);
  }
  return changed;
}

}  // namespace voxport
