#include "bundle/tuned_cache.h"

#include "base/hash.h"
#include "base/output.h"
#include "base/profile.h"
#include "base/system.h"
#include "bundle/write.h"
#include "checkpoint/checkpoint_files.h"
#include "models/registry.h"

namespace voxport {
namespace {

std::string short_hash(std::string_view text) { return Hasher().add(text).finish().substr(0, 16); }

// The same with or without a slash at its end.
std::string plain_path(const fs::path& path) { return (fs::absolute(path) / "").lexically_normal().string(); }

// A model has one place for each format and precision, so that a changed checkpoint or a new voxport replaces the old
// build.
fs::path place_for(const ModelSource& source, const TunedRecipe& recipe) {
  const std::string origin =
      fmt("{}\n{}\n{} {}", plain_path(source.path), source.vocoder ? plain_path(*source.vocoder) : "",
          recipe.format.name, recipe.options.tuned);
  return voxport_cache_folder() / "tuned" /
         fmt("{}-{}-{}", short_name(source), name_of(recipe.options.precision), short_hash(origin));
}

void build(const SourceModel& model, const TunedRecipe& recipe, const fs::path& folder, Monitor& monitor) {
  const ProfiledStage stage("making the tuned build");
  const Layout layout = model.layout(recipe.layout);
  monitor.note(fmt("Making a tuned build of {}; this happens once.", short_name(model.source())));
  // What else is here is stale, or was left by a process that was killed.
  fs::remove_all(folder.parent_path());
  fs::create_directories(folder.parent_path());
  StagedFolder staged(folder);
  write_bundle(model, layout, kTunedLayout, recipe.format, {recipe.options}, staged.path(), monitor)
      .write(staged.path());
  staged.commit();
}

}  // namespace

TunedRecipe::TunedRecipe(const Engine& engine, Precision precision)
    : format(format_named(engine.format())),
      options{.precision = precision, .tuned = !engine.on_cuda(), .group_size = engine.group_size()},
      // What a layout does for a low precision, it does for our own kernels.
      layout{.layout = std::string(kTunedLayout),
             .precision = options.tuned && format.has_own_kernels ? precision : Precision::fp32} {}

void with_tuned_build(const ModelSource& source, Precision precision, const Engine& engine, Monitor& monitor,
                      const std::function<void(const fs::path& folder)>& load,
                      const std::function<void(const Family& family)>& admit) {
  const TunedRecipe recipe(engine, precision);
  recipe.format.check(recipe.options);
  const CheckpointFiles files(source.path, source.base, monitor);
  const fs::path place = place_for(source, recipe);
  const auto folder_for = [&](const std::optional<Checkpoint>& vocoder) {
    return place / short_hash(fmt("{} {} {} {}", files.fingerprint(), vocoder ? vocoder->fingerprint() : "",
                                  program_identity(), recipe.options.group_size.value_or(0)));
  };
  // Only the checkpoint tells whether it takes a vocoder, but so does a build that was made without one. Then the
  // checkpoint stays shut, and a gzipped one packed.
  std::optional<Checkpoint> checkpoint;
  std::optional<Checkpoint> vocoder;
  if (std::error_code unreadable; !fs::exists(folder_for(std::nullopt), unreadable)) {
    checkpoint = Checkpoint::open(files, monitor);
    if (admit) admit(family_of(*checkpoint));
    vocoder = open_vocoder(source, *checkpoint, monitor);
  }
  const fs::path folder = folder_for(vocoder);

  const FileLock lock = with_context("cannot use the cache (VOXPORT_CACHE can name another folder)",
                                     [&] { return FileLock(place.string() + ".lock", monitor); });
  if (fs::exists(folder)) {
    try {
      return load(folder);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::failed) throw;
      monitor.note(fmt("The tuned build in the cache is damaged: {}", error.what()));
    }
  }
  if (!checkpoint) checkpoint = Checkpoint::open(files, monitor);
  build(SourceModel(source, *checkpoint, vocoder), recipe, folder, monitor);
  load(folder);
}

}  // namespace voxport
