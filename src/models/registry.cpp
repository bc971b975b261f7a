#include "models/registry.h"

#include <algorithm>
#include <array>

#include "base/bytes.h"
#include "models/gigaam/gigaam.h"
#include "models/kokoro/kokoro.h"
#include "models/parakeet/parakeet.h"
#include "models/piper/piper.h"
#include "models/pyannet/pyannet.h"
#include "models/qwen3/qwen3.h"
#include "models/sensevoice/sensevoice.h"
#include "models/speecht5/speecht5.h"
#include "models/unsupported.h"
#include "models/wav2vec2/wav2vec2.h"
#include "models/wespeaker/wespeaker.h"
#include "models/whisper/whisper.h"

namespace voxport {
namespace {

std::string family_names() {
  std::vector<std::string_view> names;
  for (const Family& family : families()) names.push_back(family.name);
  return join(names);
}

// Where the usual toolkits say what a checkpoint is: a file, and a key in it.
constexpr auto kStatements = std::to_array<std::pair<std::string_view, std::string_view>>(
    {{"config.json", "model_type"}, {"config.yaml", "model"}, {"model_config.yaml", "target"}});

// Those of the settings in `folder` that name an architecture, each with its key.
std::vector<std::pair<std::string_view, Config>> statements_in(const fs::path& folder) {
  std::vector<std::pair<std::string_view, Config>> found;
  for (const auto& [file, key] : kStatements) {
    if (!fs::is_regular_file(folder / file)) continue;
    const auto parse = file.ends_with(".json") ? Config::parse_json : Config::parse_yaml;
    const Config setting = parse(Bytes::map(folder / file).view(), std::string(file))[key];
    if (setting.is_text()) found.emplace_back(key, setting);
  }
  return found;
}

bool is_among(std::string_view name, std::span<const std::string_view> architectures) {
  return std::ranges::any_of(architectures, [&](std::string_view pattern) {
    if (!pattern.ends_with('*')) return name == pattern;
    return ascii_lower(name).starts_with(ascii_lower(pattern.substr(0, pattern.size() - 1)));
  });
}

bool is_known_architecture(std::string_view name) {
  return std::ranges::any_of(families(), [&](const Family& family) {
    return is_among(name, family.architectures) || is_among(name, family.vocoder_architectures);
  });
}

std::string stated_architecture(const Checkpoint& checkpoint) {
  if (std::string toolkit = other_toolkit(checkpoint); !toolkit.empty()) return toolkit;
  if (const Config inner = checkpoint.inner_settings()["architecture"]; inner.is_text())
    return other_architecture(inner);
  for (const auto& [file, key] : kStatements) {
    if (const Config setting = checkpoint.config(file)[key]; setting.is_text()) return other_architecture(setting);
  }
  return "no config file says what its architecture is (`base=MODEL` supplies the files that a fine-tune lacks)";
}

// Batch norm's counters are scalars.
bool has_only_floats(const Checkpoint& checkpoint) {
  return std::ranges::all_of(checkpoint.tensors(), [](const auto& entry) {
    return entry.second.sizes.empty() || (entry.second.foreign_type.empty() && is_float(entry.second.dtype));
  });
}

}  // namespace

const std::vector<Family>& families() {
  static const std::vector<Family> all = {
      gigaam::family(),  // Before Parakeet, since its first release is a NeMo model too.
      kokoro::family(),   parakeet::family(), parakeet::haas_family(), piper::family(),
      pyannet::family(),  qwen3::family(),    qwen3::codec_family(),   sensevoice::family(),
      speecht5::family(), wav2vec2::family(), wespeaker::family(),     whisper::family(),
  };
  return all;
}

const Family& family_named(std::string_view name) {
  for (const Family& family : families()) {
    if (family.name == name) return family;
  }
  fail("the family '{}' is unknown; this release has {}", name, family_names());
}

const Family& family_of(const Checkpoint& checkpoint) {
  for (const Family& family : families()) {
    if (!family.is_checkpoint(checkpoint)) continue;
    // A config may outlive its quantization, as when an adapter was trained on such a base and merged.
    const std::string quantized =
        has_only_floats(checkpoint) ? "" : quantized_weights(checkpoint.config("config.json"));
    require(quantized.empty(), "cannot convert {}: {}", checkpoint.path(), quantized);
    return family;
  }
  fail("cannot convert {}: {}. The families are {}", checkpoint.path(), stated_architecture(checkpoint),
       family_names());
}

const Family* family_stated_in(const fs::path& folder) {
  for (const auto& [key, setting] : statements_in(folder)) {
    for (const Family& family : families()) {
      if (is_among(setting.text(), family.architectures)) return &family;
    }
  }
  return nullptr;
}

void refuse_unknown_architecture(const fs::path& folder) {
  std::string problem;
  for (const auto& [key, setting] : statements_in(folder)) {
    // NeMo's models are told by their parts, not by this class.
    if (is_known_architecture(setting.text()) || key == "target") return;
    if (problem.empty()) problem = other_architecture(setting);
  }
  require(problem.empty(), "{}. The families are {}", problem, family_names());
}

}  // namespace voxport
