#include "bundle/open.h"

#include "bundle/bundle.h"
#include "bundle/foreign.h"
#include "formats/format.h"
#include "models/registry.h"

namespace voxport {
namespace {

void require_task(const Family& family, const Task& wanted) {
  const Task& own = family.loader.task();
  if (own == wanted) return;
  fail_usage("it is a {} model, which {} and cannot {}; {}", family.name, own.third_person, wanted.infinitive,
             own.advice);
}

}  // namespace

void choose_engine(std::string_view format, EngineOptions& options) {
  const Format& known = format_named(format);
  if (known.engine.empty()) return;
  if (!options.name.empty() && ascii_lower(options.name) != known.engine) {
    fail_usage("{} cannot run {}; leave out `engine`", options.name, known.title);
  }
  options.name = known.engine;
}

std::shared_ptr<Engine> open_engine_for(const ModelSource& source, EngineOptions options) {
  with_context(fmt("cannot run {}", source.path), [&] {
    if (is_bundle(source.path)) choose_engine(describe_bundle(source.path).format, options);
  });
  return Engine::open(options);
}

std::optional<TunedBuild> tuned_build_or_none(const ModelSource& source, Precision precision, const Engine& engine,
                                              Monitor& monitor, Reread reread,
                                              const std::function<void(const Family&)>& admit) {
  try {
    return open_tuned_build(source, precision, engine, monitor, reread, admit);
  } catch (const std::runtime_error& error) {
    const auto* own = dynamic_cast<const Error*>(&error);
    if ((own != nullptr && own->kind() != ErrorKind::failed) || !describe_published(source.path)) throw;
    monitor.note(fmt("The model runs as it was published, which is slower than a tuned build: {}.", error.what()));
    return std::nullopt;
  }
}

std::optional<TunedBuild> open_graphs(
    const Task& task, const ModelSource& source, std::optional<Precision> precision, const Engine& engine,
    Monitor& monitor, const std::function<void(const Loader& loader, const GraphSource& graphs)>& load) {
  const std::string context = fmt("cannot run {}", source.path);
  std::optional<TunedBuild> build;
  std::optional<Manifest> published;
  if (!is_bundle(source.path)) {
    const auto admit = [&](const Family& family) { with_context(context, [&] { require_task(family, task); }); };
    build = tuned_build_or_none(source, precision.value_or(engine.default_precision()), engine, monitor,
                                Reread::if_changed, admit);
    if (!build) published = describe_published(source.path);
  }
  with_context(context, [&] {
    const auto bundle = published
                            ? std::make_shared<Bundle>(bundle_folder(source.path), *published, precision, engine)
                            : std::make_shared<Bundle>(build ? build->stored.folder() : source.path, precision, engine);
    const Family& family = family_named(bundle->manifest().family);
    require_task(family, task);
    load(family.loader, *bundle);
  });
  return build;
}

}  // namespace voxport
