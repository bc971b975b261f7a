#include "models/registry.h"

#include "models/gigaam/gigaam.h"
#include "models/parakeet/parakeet.h"
#include "models/qwen3/qwen3.h"
#include "models/sensevoice/sensevoice.h"
#include "models/speecht5/speecht5.h"
#include "models/wav2vec2/wav2vec2.h"
#include "models/whisper/whisper.h"

namespace voxport {
namespace {

std::string family_names() {
  std::vector<std::string_view> names;
  for (const Family& family : families()) names.push_back(family.name);
  return join(names);
}

// What the checkpoint calls itself, in the places where the usual toolkits say so.
std::string stated_architecture(const Checkpoint& checkpoint) {
  for (const Config& setting :
       {checkpoint.config("config.json")["model_type"], checkpoint.config("config.yaml")["model"],
        checkpoint.config("model_config.yaml")["target"]}) {
    if (setting.is_text()) return fmt("its architecture, '{}' ({}), is unknown", setting.text(), setting.where());
  }
  return "no config file says what its architecture is (--base MODEL supplies the files that a fine-tune lacks)";
}

}  // namespace

const std::vector<Family>& families() {
  static const std::vector<Family> all = {
      gigaam::family(),  // Before Parakeet, since its first release is a NeMo model too.
      parakeet::family(),   parakeet::haas_family(), qwen3::family(),    qwen3::codec_family(),
      sensevoice::family(), speecht5::family(),      wav2vec2::family(), whisper::family(),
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
    if (family.is_checkpoint(checkpoint)) return family;
  }
  fail("cannot convert {}: {}. The families are {}", checkpoint.path(), stated_architecture(checkpoint),
       family_names());
}

}  // namespace voxport
