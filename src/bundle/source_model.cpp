#include "bundle/source_model.h"

#include <algorithm>
#include <cctype>

#include "base/hash.h"
#include "base/text_file.h"
#include "models/registry.h"

namespace voxport {
namespace {

// From the YAML block that opens a model card; empty if there is none. A card that cannot be read stops nothing.
std::string license_on_card(const Checkpoint& checkpoint) {
  if (!checkpoint.has_file("README.md")) return {};
  try {
    const std::string card = decode_text(checkpoint.file("README.md").view());
    if (!card.starts_with("---\n")) return {};
    const Config block = Config::parse_yaml(card.substr(0, card.find("\n---")), "README.md");
    const std::string license = block["license"].text_or("");
    return license == "other" ? "" : license;
  } catch (const Error&) {
    return {};
  }
}

}  // namespace

SourceModel::SourceModel(const ModelSource& source, const Checkpoint& checkpoint)
    : source_(source),
      checkpoint_(checkpoint),
      family_(family_of(checkpoint)),
      model_(with_context(fmt("cannot read {} as {}", source.path, family_.name),
                          [&] { return family_.open(checkpoint); })) {}

ModelFacts SourceModel::facts() const {
  ModelFacts facts = model_->facts();
  if (std::string stated = license_on_card(checkpoint_); !stated.empty()) facts.license = std::move(stated);
  return facts;
}

std::string SourceModel::digest() const {
  Hasher hasher;
  for (const auto& [name, tensor] : checkpoint_.tensors()) {
    hasher.add(name).add(to_string(tensor.sizes));
    if (tensor.foreign_type.empty()) hasher.add(tensor.load().bytes().substr(0, 4096));
  }
  return hasher.finish();
}

Layout SourceModel::layout(LayoutRequest request) const {
  request.model_name = short_name(source_);
  return with_context(fmt("cannot convert {}", source_.path), [&] { return model_->layout(request); });
}

std::string short_name(const ModelSource& source) {
  fs::path path = source.hub_id.empty() ? fs::absolute(source.path).lexically_normal() : fs::path(source.hub_id);
  if (!path.has_filename()) path = path.parent_path();
  std::string name =
      (source.hub_id.empty() && !fs::is_directory(path) ? path.stem() : path.filename()).string().substr(0, 80);
  std::ranges::replace_if(
      name, [](unsigned char c) { return c > 127 || (std::isalnum(c) == 0 && c != '.' && c != '-'); }, '_');
  name.erase(0, name.find_first_not_of(".-"));
  return name.empty() ? "model" : name;
}

}  // namespace voxport
