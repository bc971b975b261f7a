#include "checkpoint/choose_weights.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/files/foreign_weights.h"
#include "checkpoint/adapter.h"
#include "checkpoint/archive/inflate.h"
#include "checkpoint/config/config.h"
#include "checkpoint/tensors/onnx_file.h"
#include "checkpoint/tensors/weights_file.h"

namespace voxport {
namespace {

using Names = std::vector<std::string>;

constexpr std::string_view kNemoWeights = "model_weights.ckpt";
constexpr std::array<std::string_view, 6> kUsualNames = {"model.safetensors", "model.safetensors.index.json",
                                                         "pytorch_model.bin", "pytorch_model.bin.index.json",
                                                         "model.pt",          kNemoWeights};

std::string listed(Names names) {
  constexpr size_t kShown = 12;
  if (names.size() <= kShown) return join(names);
  const size_t more = names.size() - kShown;
  names.resize(kShown);
  return fmt("{} and {} more", join(names), more);
}

// What FunASR's loader takes. The path may be one on the machine that trained the model.
std::optional<std::string> named_by_funasr(const FileSet& files) {
  const std::string file = "configuration.json";
  if (!files.has(file)) return std::nullopt;
  const Config path = Config::parse_json(files.read(file).view(), files.label(file))["file_path_metas"]["init_param"];
  if (!path.is_text()) return std::nullopt;
  for (const std::string& name : {path.text(), fs::path(path.text()).filename().string()}) {
    if (files.has(name)) return name;
  }
  return std::nullopt;
}

// FunASR saves model.pt.best, model.pt.avg<count> and model.pt.ep<epoch>[.<step>]; a whole epoch comes after its steps.
std::optional<std::string> best_funasr_save(const Names& names) {
  std::map<std::array<int64_t, 3>, std::string> ranked;
  for (const std::string& name : names) {
    const std::vector<std::string_view> parts = split(name, '.');
    if (!name.starts_with("model.pt.") || parts.size() > 4) continue;
    const auto after = [&](std::string_view start) {
      return parts[2].starts_with(start) ? parse_integer(parts[2].substr(start.size())) : std::nullopt;
    };
    const std::optional<int64_t> step = parts.size() == 4 ? parse_integer(parts[3]) : INT64_MAX;
    if (!step) continue;
    if (parts[2] == "best") ranked[{2, 0, *step}] = name;
    if (const auto count = after("avg")) ranked[{1, *count, *step}] = name;
    if (const auto epoch = after("ep")) ranked[{0, *epoch, *step}] = name;
  }
  if (ranked.empty()) return std::nullopt;
  return ranked.rbegin()->second;
}

std::optional<std::string> sole_graph(Names names, const std::function<bool(const std::string&)>& counts) {
  std::erase_if(names, [&](const std::string& name) { return !name.ends_with(kOnnxExtension) || !counts(name); });
  return names.size() == 1 ? std::optional(names.front()) : std::nullopt;
}

// Other names, such as "model.int8.onnx" or "model_fp16.onnx", are those of copies with fewer bits.
std::optional<std::string> choose_graph(const FileSet& files, const Names& names) {
  for (const std::string_view name : {kGraphInSubfolder, std::string_view("model.onnx")}) {
    if (files.has(name)) return std::string(name);
  }
  return sole_graph(
      names, [](const std::string& name) { return name.find("int8") == name.npos && name.find("fp16") == name.npos; });
}

std::optional<std::string> choose_by_name(const FileSet& files, const Names& names) {
  if (auto name = named_by_funasr(files)) return name;
  if (auto name = sole_nemo(files)) return name;
  for (const std::string_view name : kUsualNames) {
    if (files.has(name)) return std::string(name);
  }
  if (auto name = best_funasr_save(names)) return name;
  return sole_graph(names, [&](const std::string& name) { return files.has(name + ".json"); });
}

// The members before NeMo's weights are its tokenizer and config, so a gzipped archive need not be unpacked to tell.
bool is_nemo(const Bytes& archive) {
  constexpr size_t kPeekBytes = 16'000'000;
  if (is_gzip(archive)) return gunzip_start(archive, kPeekBytes).find(kNemoWeights) != std::string::npos;
  Monitor silent;
  return std::ranges::any_of(index_tar(archive, silent),
                             [](const auto& member) { return member.first.ends_with(kNemoWeights); });
}

struct Survey {
  Names models;
  Names adapters;
  // Why files with the names of weights could not be read.
  std::vector<std::string> problems;
};

void examine(const FileSet& files, const std::string& name, Survey& survey) {
  const Bytes bytes = files.read(name);
  const FileFormat format = format_of(bytes);
  if (format == FileFormat::archive) {
    if (with_context(files.label(name), [&] { return is_nemo(bytes); })) survey.models.push_back(name);
    return;
  }
  if ((format == FileFormat::json || format == FileFormat::other) && !is_named_like_weights(name) &&
      !is_adapter_name(name))
    return;
  const WeightsFile weights = read_weights_file(files, name);
  if (weights.is_adapter) {
    survey.adapters.push_back(name);
  } else if (std::ranges::any_of(weights.tensors, [](const auto& entry) { return is_float(entry.second.dtype); })) {
    survey.models.push_back(name);
  }
}

Survey survey_of(const FileSet& files, const Names& names, const Monitor& monitor) {
  const bool has_index = std::ranges::any_of(names, is_index_name);
  Survey survey;
  for (const std::string& name : names) {
    monitor.throw_if_cancelled();
    if (has_index && is_shard_name(name)) continue;
    try {
      examine(files, name, survey);
    } catch (const Error& error) {
      if (is_named_like_weights(name) || is_adapter_name(name)) survey.problems.emplace_back(error.what());
    }
  }
  return survey;
}

std::string choose_by_content(const FileSet& files, const Names& names, Monitor& monitor) {
  const Survey survey = survey_of(files, names, monitor);
  // x.bin beside x.safetensors is the same model.
  Names models = survey.models;
  std::erase_if(models, [&](const std::string& name) {
    const std::string twin = fs::path(name).replace_extension(".safetensors").string();
    return twin != name && std::ranges::binary_search(survey.models, twin);
  });
  if (models.size() > 1) {
    fail("{} has several files of weights: {}; give the path of the one that you want", files.location(),
         listed(models));
  }
  if (models.size() == 1) {
    for (const std::string& problem : survey.problems) monitor.note(fmt("Passed over {}.", problem));
    return models.front();
  }
  if (const std::optional<std::string> graph = choose_graph(files, names)) return *graph;
  if (!survey.problems.empty()) fail("{}", survey.problems.front());
  // Names are sorted, so this prefers adapter_model.safetensors to adapter_model.bin.
  if (!survey.adapters.empty()) return survey.adapters.back();
  for (const std::string& name : names) refuse_foreign_weights(files.label(name));
  Names parts = files.is_archive() ? Names() : files.subfolders();
  std::erase_if(parts, [&](const std::string& part) {
    return !files.has(part + "/pytorch_model.bin") && !files.has(part + "/model.safetensors");
  });
  fail("{} has no weights: expected safetensors, a PyTorch checkpoint or a .nemo archive, and found {}{}",
       files.location(), names.empty() ? "no files" : listed(names),
       parts.empty() ? "" : "; name one of the models in its folders: " + listed(parts));
}

void note_choice(const FileSet& files, Names others, const std::string& chosen, Monitor& monitor) {
  std::erase_if(
      others, [&](const auto& name) { return name == chosen || is_shard_name(name) || !is_named_like_weights(name); });
  if (!others.empty()) {
    monitor.note(fmt("Taking the weights in {}, not {}; to take another file, give its path.", chosen, listed(others)));
  }
  if (files.has(kAdapterConfig) && !is_adapter_name(chosen))
    monitor.note(fmt("The PEFT adapter beside {} is not applied; to apply it, give the path of its weights.", chosen));
}

}  // namespace

bool is_named_like_weights(std::string_view name) {
  for (const std::string_view start :
       {"training_args", "optimizer", "scheduler", "scaler", "rng_state", "adapter", "voices-", "voices."}) {
    if (name.starts_with(start)) return false;
  }
  for (const std::string_view end : {".safetensors", ".bin", ".pt", ".pth", ".ckpt", ".nemo"}) {
    if (name.ends_with(end)) return true;
  }
  return name.starts_with("model.pt.") || is_index_name(name);
}

std::optional<std::string> sole_nemo(const FileSet& files) {
  Names names = files.names();
  std::erase_if(names, [](const std::string& name) { return !name.ends_with(".nemo"); });
  if (names.size() != 1 || files.has(kNemoWeights)) return std::nullopt;
  return names.front();
}

std::string choose_weights(const FileSet& files, Monitor& monitor) {
  const Names names = files.names();
  const std::optional<std::string> by_name = choose_by_name(files, names);
  const std::string chosen = by_name ? *by_name : choose_by_content(files, names, monitor);
  note_choice(files, names, chosen, monitor);
  return chosen;
}

}  // namespace voxport
