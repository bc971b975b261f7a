#include "bundle/open.h"

#include "bundle/bundle.h"
#include "bundle/piper_files.h"
#include "formats/format.h"
#include "models/piper/piper.h"
#include "models/registry.h"

namespace voxport {
namespace {

template <class Loop>
using Loader = std::unique_ptr<Loop> (*)(const GraphSource& graphs);

template <class Loop>
void check_task(Loader<Loop> Family::* loader, const Family& family) {
  if (family.load_recognizer == nullptr && family.load_synthesizer == nullptr)
    fail_usage("it is a {} model, which neither speaks nor recognizes speech; it can only be exported", family.name);
  if (family.*loader == nullptr) {
    fail_usage("it is a {} model, which {}", family.name,
               family.load_recognizer != nullptr ? "recognizes speech and cannot speak; use it with transcribe"
                                                 : "speaks and cannot recognize speech; use it with speak");
  }
}

template <class Loop>
std::unique_ptr<Loop> load_loop(Loader<Loop> Family::* loader, const Family& family, const GraphSource& graphs) {
  check_task(loader, family);
  return (family.*loader)(graphs);
}

template <class Loop>
OpenModel<Loop> open_loop(Loader<Loop> Family::* loader, const ModelSource& source, std::optional<Precision> precision,
                          const Engine& engine, Monitor& monitor) {
  if (const std::optional<fs::path> voice = find_piper_voice(source.path)) {
    if (precision.value_or(Precision::fp32) != Precision::fp32) fail_usage("Piper voices run as they are, at fp32");
    return {.loop = with_context(fmt("cannot run {}", voice->filename()),
                                 [&] { return load_loop(loader, piper::family(), PiperFiles(*voice, engine)); })};
  }
  OpenModel<Loop> model;
  if (!is_bundle(source.path)) {
    const auto admit = [&](const Family& family) {
      with_context(fmt("cannot run {}", source.path), [&] { check_task(loader, family); });
    };
    model.build = open_tuned_build(source, precision.value_or(engine.default_precision()), engine, monitor,
                                   Reread::if_changed, admit);
  }
  with_context(fmt("cannot run {}", source.path), [&] {
    const auto bundle =
        std::make_shared<Bundle>(model.build ? model.build->stored.folder() : source.path, precision, engine);
    model.loop = load_loop(loader, family_named(bundle->manifest().family), *bundle);
  });
  return model;
}

}  // namespace

void choose_engine(std::string_view format, EngineOptions& options) {
  const Format& known = format_named(format);
  if (known.engine.empty()) return;
  if (!options.name.empty() && ascii_lower(options.name) != known.engine) {
    fail_usage("{} cannot run {}; leave out --engine", options.name, known.title);
  }
  options.name = known.engine;
}

std::shared_ptr<Engine> open_engine_for(const ModelSource& source, EngineOptions options) {
  with_context(fmt("cannot run {}", source.path), [&] {
    if (is_bundle(source.path)) choose_engine(describe_bundle(source.path).format, options);
  });
  return Engine::open(options);
}

OpenModel<Recognizer> open_recognizer(const ModelSource& source, std::optional<Precision> precision,
                                      const Engine& engine, Monitor& monitor) {
  return open_loop(&Family::load_recognizer, source, precision, engine, monitor);
}

OpenModel<Synthesizer> open_synthesizer(const ModelSource& source, std::optional<Precision> precision,
                                        const Engine& engine, Monitor& monitor) {
  return open_loop(&Family::load_synthesizer, source, precision, engine, monitor);
}

}  // namespace voxport
