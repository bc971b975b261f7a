#include "models/whisper/tables/renamed_tensors.h"

#include "checkpoint/adapter.h"
#include "checkpoint/tensors/ggml_file.h"
#include "models/whisper/tables/tensor_names.h"

namespace voxport::whisper {
namespace {

constexpr std::string_view kOpenAiTokenTable = "decoder.token_embedding.weight";
// A trainer such as Lightning keeps the model so.
constexpr std::string_view kTrainersPrefix = "model.";

StoredTensor part_of_stack(const std::string& name, const StoredTensor& stack, int64_t part, int64_t parts) {
  if (parts == 1) return stack;
  require(!stack.sizes.empty() && stack.sizes[0] % parts == 0, "the tensor {} has the shape {}, and is no stack of {}",
          name, to_string(stack.sizes), parts);
  StoredTensor rows{.dtype = stack.dtype, .sizes = stack.sizes};
  const int64_t count = rows.sizes[0] /= parts;
  rows.load = [stack, first = part * count, count] { return stack.load_rows(first, count); };
  return rows;
}

StoredTensor flattened(const StoredTensor& tensor) {
  const Sizes sizes = {element_count(tensor.sizes)};
  return {tensor.dtype, sizes, [load = tensor.load, sizes] { return load().reshaped(sizes); }, tensor.foreign_type};
}

StoredTensors from_openai(const StoredTensors& given) {
  StoredTensors left;
  for (const auto& [name, tensor] : given)
    left.emplace(name.substr(name.starts_with(kTrainersPrefix) ? kTrainersPrefix.size() : 0), tensor);
  StoredTensors renamed;
  for (const TensorNames& names :
       tensor_names(count_layers(left, "encoder.blocks."), count_layers(left, "decoder.blocks."))) {
    const auto found = left.extract(names.openai);
    if (found.empty() || names.openai.empty()) continue;
    // ggml has a convolution's bias as a column.
    const bool is_column = names.openai.ends_with("bias") && found.mapped().sizes.size() == 2;
    renamed.emplace(names.transformers, is_column ? flattened(found.mapped()) : found.mapped());
  }
  // The same filters are computed anew.
  left.erase(std::string(kGgmlFilters));
  renamed.merge(left);
  return renamed;
}

StoredTensors from_ctranslate2(const Checkpoint& checkpoint) {
  const Config settings = checkpoint.inner_settings();
  require(settings["revision"].integer() <= kCTranslate2Revision,
          "it has revision {} of CTranslate2's Whisper, and this release reads up to {}; update voxport",
          settings["revision"].integer(), kCTranslate2Revision);
  const StoredTensors& given = checkpoint.tensors();
  StoredTensors left = given;
  StoredTensors renamed;
  for (const TensorNames& names :
       tensor_names(count_layers(given, "encoder/layer_", '/'), count_layers(given, "decoder/layer_", '/'))) {
    const auto found = given.find(names.ctranslate2);
    // A bias of the keys adds the same to each score of a query, which changes nothing.
    if (found == given.end() || names.transformers.empty()) continue;
    renamed.emplace(names.transformers, part_of_stack(found->first, found->second, names.part, names.parts));
    left.erase(found->first);
  }
  const auto output = left.extract(std::string(kCTranslate2OutputTable));
  const bool is_tied = settings["aliases"][kCTranslate2OutputTable].text_or("") == "decoder/embeddings/weight";
  if (!output.empty() && !is_tied) renamed.emplace(kTiedOutputTable, output.mapped());
  // These are settings.
  std::erase_if(left, [](const auto& entry) { return entry.second.sizes.empty(); });
  renamed.merge(left);
  return renamed;
}

}  // namespace

Form form_of(const Checkpoint& checkpoint) {
  const StoredTensors& tensors = checkpoint.tensors();
  if (tensors.contains("decoder/embeddings/weight")) {
    const bool is_whisper = checkpoint.inner_settings()["architecture"].text_or("") == kCTranslate2Architecture;
    return is_whisper ? Form::ctranslate2 : Form::transformers;
  }
  if (tensors.contains(kGgmlFilters) && checkpoint.inner_settings()["tokens"]) return Form::ggml;
  const bool has_table =
      tensors.contains(kOpenAiTokenTable) || tensors.contains(fmt("{}{}", kTrainersPrefix, kOpenAiTokenTable));
  return has_table ? Form::openai : Form::transformers;
}

StoredTensors renamed_tensors(const Checkpoint& checkpoint, Form form) {
  return form == Form::ctranslate2 ? from_ctranslate2(checkpoint) : from_openai(checkpoint.tensors());
}

int64_t count_layers(const StoredTensors& tensors, std::string_view prefix, char separator) {
  for (int64_t count = 0;; ++count) {
    const std::string scope = fmt("{}{}{}", prefix, count, separator);
    const auto first = tensors.lower_bound(scope);
    if (first == tensors.end() || !first->first.starts_with(scope)) return count;
  }
}

}  // namespace voxport::whisper
