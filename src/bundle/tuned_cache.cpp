#include "bundle/tuned_cache.h"

#include "base/hash.h"
#include "base/output.h"
#include "base/profile.h"
#include "base/system.h"
#include "bundle/write.h"

namespace voxport {
namespace {

std::string short_hash(std::string_view text) { return Hasher().add(text).finish().substr(0, 16); }

void build(const SourceModel& model, const Format& format, const WriteOptions& options, const fs::path& folder,
           Monitor& monitor) {
  // What a layout does for a low precision, it does for our own kernels, which only tuned ONNX files use.
  const Precision precision = options.tuned && format.name == "onnx" ? options.precision : Precision::fp32;
  const ProfiledStage stage("making the tuned build");
  const Layout layout = model.layout({.layout = std::string(kTunedLayout), .precision = precision});
  monitor.note(fmt("Making a tuned build of {}; this happens once.", short_name(model.source())));
  // What else is here is stale, or was left by a process that was killed.
  fs::remove_all(folder.parent_path());
  fs::create_directories(folder.parent_path());
  StagedFolder staged(folder);
  write_bundle(model, layout, kTunedLayout, format, {options}, staged.path(), monitor).write(staged.path());
  staged.commit();
}

}  // namespace

void with_tuned_build(const ModelSource& source, Precision precision, const Engine& engine, Monitor& monitor,
                      const std::function<void(const fs::path& folder)>& load) {
  const Format& format = format_named(engine.format());
  const WriteOptions options{.precision = precision, .tuned = !engine.on_cuda(), .group_size = engine.group_size()};
  format.check(options);
  const Checkpoint checkpoint = Checkpoint::open(source.path, source.base, monitor);
  const std::optional<Checkpoint> vocoder = open_vocoder(source, checkpoint, monitor);
  // A model has one place for each format and precision, so that a changed checkpoint or a new voxport replaces the old
  // build.
  std::string origin = fs::absolute(source.path).lexically_normal().string();
  if (source.vocoder) origin += " " + fs::absolute(*source.vocoder).lexically_normal().string();
  origin += engine.on_cuda() ? "cuda" : format.name;
  const fs::path place =
      voxport_cache_folder() / "tuned" / fmt("{}-{}-{}", short_name(source), name_of(precision), short_hash(origin));
  const std::string content = checkpoint.fingerprint() + (vocoder ? vocoder->fingerprint() : "");
  const fs::path folder =
      place / short_hash(fmt("{} {} {}", content, program_identity(), options.group_size.value_or(0)));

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
  build(SourceModel(source, checkpoint, vocoder), format, options, folder, monitor);
  load(folder);
}

}  // namespace voxport
