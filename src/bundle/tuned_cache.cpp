#include "bundle/tuned_cache.h"

#include "audio/sample.h"
#include "audio/source.h"
#include "base/files/output.h"
#include "base/hash.h"
#include "base/os/system.h"
#include "base/profile.h"
#include "bundle/bundle.h"
#include "bundle/model_fingerprint.h"
#include "bundle/write.h"
#include "fusion/fusion.h"
#include "models/registry.h"
#include "models/tasks/recognizer.h"

namespace voxport {
namespace {

std::string short_hash(std::string_view text) { return Hasher().add(text).finish().substr(0, 16); }

// The same with or without a slash at its end.
std::string plain_path(const fs::path& path) { return (fs::absolute(path) / "").lexically_normal().string(); }

BuildLabel label_for(const ModelSource& source, const std::string& fingerprint, const TunedRecipe& recipe) {
  const std::string how = fmt("{} {} {} {}", recipe.format.name, name_of(recipe.options.precision),
                              recipe.options.tuned, recipe.options.group_size.value_or(0));
  return {
      .key = fmt("{}-{}-{}", short_name(source), name_of(recipe.options.precision),
                 short_hash(fmt("{} {} {}", fingerprint, program_identity(), how))),
      .slot = short_hash(fmt("{}\n{}\n{}\n{} {}", plain_path(source.path), source.base ? plain_path(*source.base) : "",
                             source.vocoder ? plain_path(*source.vocoder) : "", how, fusion::cpu_kind())),
      .checkpoint = fs::absolute(source.path),
      .cpu = std::string(fusion::cpu_kind())};
}

void add_precomputed_files(const Family& family, const Engine& engine, const fs::path& folder, Manifest& manifest,
                           Monitor& monitor) {
  if (family.precompute == nullptr) return;
  const fs::path recording = write_built_in_recording(folder);
  const std::vector<float> sample = read_audio(recording, kRecognizerSampleRate);
  fs::remove(recording);
  for (const auto& [name, content] :
       family.precompute(Bundle(folder, manifest, std::nullopt, engine), sample, monitor)) {
    write_file(folder / name, content);
    manifest.files.push_back(name);
  }
}

void build(const SourceModel& model, const TunedRecipe& recipe, const Engine& engine, const fs::path& folder,
           Monitor& monitor) {
  const ProfiledStage stage("making the tuned build");
  const Layout layout = model.layout(recipe.layout);
  model.confirm(engine);
  monitor.note(fmt("Making a tuned build of {}; this happens once.", short_name(model.source())));
  Manifest manifest = write_bundle(model, layout, kTunedLayout, recipe.format, {recipe.options}, folder, monitor);
  if (recipe.layout.precision >= Precision::int8)
    add_precomputed_files(model.family(), engine, folder, manifest, monitor);
  manifest.write(folder);
}

}  // namespace

TunedRecipe::TunedRecipe(const Engine& engine, Precision precision)
    : format(format_named(engine.format())),
      options{.precision = precision, .tuned = !engine.stock_operators_only(), .group_size = engine.group_size()},
      // What a layout does for a low precision, it does for our own kernels.
      layout{.layout = std::string(kTunedLayout),
             .precision = options.tuned && format.has_own_kernels ? precision : Precision::fp32} {}

TunedBuild open_tuned_build(const ModelSource& source, Precision precision, const Engine& engine, Monitor& monitor,
                            Reread reread, const std::function<void(const Family& family)>& admit) {
  const TunedRecipe recipe(engine, precision);
  recipe.format.check(recipe.options);
  const CheckpointFiles files(source.path, source.base, monitor);
  const std::string fingerprint = model_fingerprint(files, source.vocoder, monitor);
  BuildLabel label = label_for(source, fingerprint, recipe);
  // Only the checkpoint tells whether it takes the usual vocoder, but so does a build that was made without it. Then
  // the checkpoint stays shut, and a gzipped one packed.
  if (auto found = StoredBuild::find(label, monitor, reread)) return {std::move(*found), source.vocoder};

  const Checkpoint checkpoint = Checkpoint::open(files, monitor);
  if (admit) admit(family_of(checkpoint));
  const std::optional<Checkpoint> vocoder = open_vocoder(source, checkpoint, monitor);
  const std::optional<fs::path> vocoder_path = vocoder ? std::optional(vocoder->path()) : std::nullopt;
  if (vocoder && !source.vocoder) {
    label = label_for(source, model_fingerprint(files, vocoder_path, monitor), recipe);
    if (auto found = StoredBuild::find(label, monitor, reread)) return {std::move(*found), vocoder_path};
  }
  const auto write = [&](const fs::path& folder) {
    build(SourceModel(source, checkpoint, vocoder), recipe, engine, folder, monitor);
    require_unchanged(source, fingerprint, monitor);
  };
  return {StoredBuild::make(label, write, monitor), vocoder_path};
}

}  // namespace voxport
