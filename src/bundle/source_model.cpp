#include "bundle/source_model.h"

#include <algorithm>

#include "base/ascii.h"
#include "base/hash.h"
#include "bundle/local_paths.h"
#include "bundle/model_card.h"
#include "models/common/clips.h"
#include "models/registry.h"

namespace voxport {
namespace {

void add_tensors(Hasher& hasher, const Checkpoint& checkpoint) {
  for (const auto& [name, tensor] : checkpoint.tensors()) {
    hasher.add(name).add(to_string(tensor.sizes));
    if (!tensor.foreign_type.empty()) continue;
    hasher.add((tensor.decode_rows ? tensor.decode_rows(0, 1) : tensor.load()).bytes().substr(0, 4096));
  }
}

// The hub's cache keeps a model in models--OWNER--NAME/snapshots/COMMIT.
std::string name_of_folder(const fs::path& folder) {
  const std::string repository = folder.parent_path().parent_path().filename().string();
  const bool is_snapshot = folder.parent_path().filename() == "snapshots" && repository.starts_with("models--");
  return is_snapshot ? repository.substr(repository.rfind("--") + 2) : folder.filename().string();
}

Checkpoint with_usual_base(const ModelSource& source, const Checkpoint& checkpoint, const Family& family) {
  if (source.base || !source.fetch_small_files || family.usual_base == nullptr) return checkpoint;
  const std::string id = family.usual_base(checkpoint);
  if (id.empty()) return checkpoint;
  const fs::path base =
      with_context(fmt("it has no tokenizer, and that of {} cannot be had (`base` names another)", id),
                   [&] { return source.fetch_small_files(id); });
  Monitor silent;
  return Checkpoint::open(checkpoint.path(), base, silent);
}

}  // namespace

SourceModel::SourceModel(const ModelSource& source, const Checkpoint& checkpoint, std::optional<Checkpoint> vocoder)
    : source_(source),
      checkpoint_(checkpoint),
      vocoder_(std::move(vocoder)),
      family_(family_of(checkpoint)),
      model_(with_context(fmt("cannot read {} as {}", source.path, family_.name),
                          [&] { return family_.open(with_usual_base(source, checkpoint, family_)); })) {}

ModelFacts SourceModel::facts() const {
  ModelFacts facts = model_->facts();
  const std::string stated = join(on_card(checkpoint_, "license"));
  if (!stated.empty() && stated != "other") facts.license = stated;
  return facts;
}

std::string SourceModel::digest() const {
  Hasher hasher;
  add_tensors(hasher, checkpoint_);
  if (vocoder_) add_tensors(hasher, *vocoder_);
  return hasher.finish();
}

ModelSource SourceModel::whole_source() const {
  ModelSource whole = source_;
  if (vocoder_) whole.vocoder = vocoder_->path();
  return whole;
}

void SourceModel::confirm(const Engine& engine) const {
  with_context(fmt("cannot convert {}", source_.path), [&] { model_->confirm(engine); });
}

Layout SourceModel::layout(LayoutRequest request) const {
  if (request.model_name.empty()) request.model_name = short_name(source_);
  request.vocoder = vocoder_;
  Layout layout = with_context(fmt("cannot convert {}", source_.path), [&] { return model_->layout(request); });
  const std::vector<std::string> languages = on_card(checkpoint_, "language");
  if (family_.loader.task().takes_card_languages && !languages.empty() && !layout.graphs.empty())
    layout.graphs.front().metadata().emplace(kLanguagesKey, join(languages, ","));
  for (auto& [name, content] : layout.files) content = without_local_paths(name, content);
  return layout;
}

std::optional<Checkpoint> open_vocoder(const ModelSource& source, const Checkpoint& checkpoint, Monitor& monitor) {
  const Family& family = family_of(checkpoint);
  if (family.usual_vocoder.empty()) {
    if (source.vocoder) fail_usage("a {} model takes no vocoder; leave out `vocoder`", family.name);
    return std::nullopt;
  }
  require(source.vocoder || source.fetch, "a {} model needs a vocoder, such as {}", family.name, family.usual_vocoder);
  return with_context(
      source.vocoder ? "cannot open the vocoder" : "cannot open the vocoder (`vocoder` names another)", [&] {
        const fs::path path = source.vocoder ? *source.vocoder : source.fetch(std::string(family.usual_vocoder));
        return Checkpoint::open(path, std::nullopt, monitor);
      });
}

const std::string& hub_name(const ModelSource& source) {
  return source.hub_folder.empty() ? source.hub_id : source.hub_folder;
}

std::string short_name(const ModelSource& source) {
  const std::string on_hub = hub_name(source).substr(0, hub_name(source).find(':'));
  fs::path path = on_hub.empty() ? fs::absolute(source.path).lexically_normal() : fs::path(on_hub);
  if (!path.has_filename()) path = path.parent_path();
  const bool is_file = source.hub_id.empty() && !fs::is_directory(path);
  std::string name = (is_file ? path.stem().string() : name_of_folder(path)).substr(0, 80);
  std::ranges::replace_if(name, [](char c) { return !is_ascii_letter_or_digit(c) && c != '.' && c != '-'; }, '_');
  name.erase(0, name.find_first_not_of(".-"));
  return name.empty() ? "model" : name;
}

}  // namespace voxport
