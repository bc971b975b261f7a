#include "api/models.h"

#include "api/language_choice.h"
#include "bundle/build_store.h"
#include "bundle/bundle.h"
#include "checkpoint/adapter.h"
#include "checkpoint/checkpoint_files.h"
#include "engine/options.h"
#include "models/registry.h"

namespace voxport {
namespace {

// A broken link counts, so that the error is about the link.
bool is_path(const std::string& name) {
  std::error_code unreadable;
  return fs::exists(fs::symlink_status(name, unreadable));
}

// None for a path.
std::optional<HubModel> remote_model(const std::string& name, std::string_view revision) {
  if (name.empty()) fail_usage("the name of the model is empty");
  if (is_path(name)) return std::nullopt;
  const fs::path path = name;
  std::optional<HubModel> model = hub_model(name, revision);
  if (model && !is_weights_name(path.filename().string())) return model;
  require(!path.has_parent_path() && !is_weights_name(name), "there is no file or folder {}", name);
  fail("there is no file or folder {}, nor a model of that name; {}", name, naming_advice(name));
}

Snapshot fetch(const std::string& name, const HubModel& model, Wanted wanted, const HubOptions& options,
               Monitor& monitor, const ConfigCheck& check = refuse_unknown_architecture) {
  const auto from_hub = [&] { return fetch_model(model, wanted, options, monitor, check); };
  // "runs/best" has the form of a hub id, but beside a folder "runs" it is more likely a mistyped path.
  if (!is_path(fs::path(name).parent_path())) return from_hub();
  return with_context(fmt("there is no file or folder {}, so it was taken for a hub id", name), from_hub);
}

// A path in the config of an adapter from the hub is one on somebody else's machine.
fs::path locate_adapters_base(const ModelRequest& request, const Config& config, bool from_hub, Monitor& monitor) {
  with_context(fmt("cannot apply the adapter {}", request.name), [&] { check_adapter_config(config); });
  std::string name = config["base_model_name_or_path"].text_or("");
  if (!from_hub && is_path(name)) return name;
  const auto context =
      fmt("the adapter {} was trained from '{}'; if that is elsewhere now, name it with `base`", request.name, name);
  return with_context(context, [&] {
    const std::optional<HubModel> model = name.empty() ? std::nullopt : hub_model(name, config["revision"].text_or(""));
    require(model.has_value(), "it is no model on the hub{}", from_hub ? "" : ", and no file or folder");
    return fetch(name, *model, Wanted::model, request.hub, monitor).folder;
  });
}

// Empty if the request chooses none.
std::string wanted_adapter(const ModelRequest& request, const fs::path& folder) {
  const std::string& wanted = request.language.empty() ? request.spoken_language : request.language;
  if (wanted.empty() || ascii_lower(wanted) == "auto") return {};
  const AdapterLanguages languages = adapters_to_choose(folder);
  if (!languages.all.empty()) return choose_adapter_language(languages, wanted);
  if (request.language.empty()) return {};
  fail_option("language", "{} is no checkpoint with an adapter for each language; leave out `language`", request.name);
}

// What makes it useless to download the weights.
ConfigCheck check_for(const ModelRequest& request) {
  return [&request](const fs::path& folder) {
    refuse_unknown_architecture(folder);
    wanted_adapter(request, folder);
  };
}

// The path of the adapter that the request chooses, or else the folder.
fs::path with_language(const ModelRequest& request, const std::optional<HubModel>& model, const Snapshot& snapshot,
                       Monitor& monitor) {
  const std::string language = wanted_adapter(request, snapshot.folder);
  if (language.empty()) return snapshot.folder;
  const std::vector<std::string> names = language_adapter_names(language);
  if (model) {
    if (auto file = fetch_extra_file(*model, snapshot, names, request.hub, monitor)) return *file;
  }
  for (const std::string& name : names) {
    if (is_path(snapshot.folder / name)) return snapshot.folder / name;
  }
  require(language == adapter_languages(snapshot.folder).built_in,
          "{} has a vocabulary for '{}', but its adapter is missing: expected {}", request.name, language,
          join(names, " or "));
  return snapshot.folder;
}

// Those that other repositories have, so that the model then runs offline.
void pull_other_parts(const fs::path& folder, const HubOptions& options, Monitor& monitor) {
  const Family* family = family_stated_in(folder);
  if (family == nullptr) return;
  if (!family->usual_vocoder.empty() && !is_bundle(folder)) {
    with_context("cannot fetch its vocoder",
                 [&] { fetch_model({.id = std::string(family->usual_vocoder)}, Wanted::model, options, monitor); });
  }
  if (const std::optional<VoiceLibrary> voices = family->voice_library)
    with_context("cannot fetch its voices", [&] { fetch_data_file(voices->data_set, voices->file, options, monitor); });
}

// The base stays at its commit if it is there already: it is a model of its own, which others may use.
void pull_adapters_base(const ModelRequest& request, const Config& config, Monitor& monitor) {
  const std::string name = config["base_model_name_or_path"].text_or("");
  const std::optional<HubModel> base = name.empty() ? std::nullopt : hub_model(name, config["revision"].text_or(""));
  if (!base) {
    monitor.note(
        fmt("{} is an adapter for '{}', which is no model on the hub; to use it, give `base`.", request.name, name));
    return;
  }
  with_context(fmt("the adapter {} was fetched, but not its base {}", request.name, name),
               [&] { fetch_model(*base, Wanted::model, request.hub, monitor, refuse_unknown_architecture); });
}

HubModel named_on_hub(const ModelRequest& request) {
  std::optional<HubModel> model = hub_model(request.name, request.revision);
  if (!model) fail_usage("'{}' is not a model on the hub; {}", request.name, naming_advice(request.name));
  return std::move(*model);
}

}  // namespace

const OptionTable<HubOptions>& hub_options() {
  using Options = HubOptions;
  static const auto table =
      OptionTable<Options>{
          option("token", &Options::token, "For private and gated models")
              .placeholder("TOKEN")
              .by_default("HF_TOKEN")
              .same_result(),
          option("cache_dir", &Options::cache_dir, "The hub's cache")
              .placeholder("DIR")
              .by_default("HF_HUB_CACHE")
              .same_result(),
          option("offline", &Options::offline, "Use only the cache").by_default("HF_HUB_OFFLINE").same_result(),
          option("force_download", &Options::force_download, "Fetch every file again").same_result(),
      }
          .heading("Hub");
  return table;
}

// None of these is in a resume key, which has the fingerprint of the files that they lead to.
const OptionTable<ModelRequest>& source_options() {
  using Options = ModelRequest;
  static const auto table =
      OptionTable<Options>{
          option("base", &Options::base, "The model that has what a fine-tune or an adapter lacks")
              .placeholder("MODEL")
              .file()
              .same_result(),
          option("vocoder", &Options::vocoder, "For a checkpoint that comes without one")
              .placeholder("MODEL")
              .by_default("the family's usual one")
              .file()
              .same_result(),
          option("language", &Options::language, "The adapter to take, if the model has one for each language")
              .letter('l')
              .placeholder("LANG")
              .by_default("the model's own")
              .same_result(),
          option("revision", &Options::revision, "A branch, tag or commit")
              .placeholder("NAME")
              .by_default("main")
              .heading("Hub")
              .same_result(),
      }
          .include(&Options::hub, hub_options());
  return table;
}

const OptionTable<RunOptions>& run_options() {
  using Options = RunOptions;
  constexpr int kMostWorkers = 256;
  static const auto table =
      OptionTable<Options>{option("precision", &Options::precision, "One of " + join(graph_precision_names()),
                                  [](std::optional<Precision>& precision, std::string_view name) {
                                    if (!name.empty()) precision = parse_precision(name);
                                  })
                               .placeholder("NAME")
                               .choices(graph_precision_names())
                               .by_default("int8, or the next higher in a bundle")}
          .include(&Options::engine, engine_options())
          .add({option("workers", &Options::workers, "Batches of recordings to run side by side")
                    .range(0, kMostWorkers)
                    .by_default("one for every four threads")
                    .same_result()})
          .heading("Running the model");
  return table;
}

ModelSource locate(const ModelRequest& request, Monitor& monitor) {
  const std::optional<HubModel> model = remote_model(request.name, request.revision);
  const std::optional<HubModel> base =
      request.base.empty() ? std::nullopt : remote_model(request.base, model ? "" : request.revision);
  if (!model && !base && !request.revision.empty()) {
    fail_usage("`revision` is for models from the hub, and {} is a path", request.name);
  }

  ModelSource source;
  if (!request.base.empty()) {
    source.base =
        base ? fetch(request.base, *base, Wanted::small_files, request.hub, monitor).folder : fs::path(request.base);
  }
  const Snapshot snapshot = model ? fetch(request.name, *model, Wanted::model, request.hub, monitor, check_for(request))
                                  : Snapshot{.folder = request.name};
  source.path = with_language(request, model, snapshot, monitor);
  if (model) {
    source.hub_id = model->id;
    if (!model->folder.empty()) source.hub_folder = folder_name(model->id, model->folder);
    source.revision = snapshot.commit;
  }
  source.path = most_exact_table(source.path);
  if (const Config adapter = is_bundle(source.path) ? Config() : adapter_config_of(source.path)) {
    if (base) source.base = fetch(request.base, *base, Wanted::model, request.hub, monitor).folder;
    if (!source.base) source.base = locate_adapters_base(request, adapter, model.has_value(), monitor);
  }
  source.fetch = [hub = request.hub, &monitor](const std::string& id) {
    return fetch_model({.id = id}, Wanted::model, hub, monitor).folder;
  };
  source.fetch_small_files = [hub = request.hub, &monitor](const std::string& id) {
    return fetch_model({.id = id}, Wanted::small_files, hub, monitor).folder;
  };
  if (!request.vocoder.empty()) {
    if (is_bundle(source.path))
      fail_usage("{} is a bundle, which has its own vocoder; leave out `vocoder`", request.name);
    source.vocoder = with_context("`vocoder`", [&] {
      const std::optional<HubModel> vocoder = remote_model(request.vocoder, "");
      return vocoder ? fetch(request.vocoder, *vocoder, Wanted::model, request.hub, monitor).folder
                     : fs::path(request.vocoder);
    });
  }
  return source;
}

ModelSource locate_to_run(const ModelRequest& request, const RunOptions& options, Monitor& monitor) {
  const EngineOptions& engine = options.engine;
  if (engine.group_size && options.precision != Precision::int4) fail_usage("`group_size` is for `precision=int4`");
  if (engine.chooses_runtime()) Engine::open(engine);
  return locate(request, monitor);
}

std::vector<CachedModel> cached_models(const HubOptions& options) {
  return list_cached_models(hub_cache_folder(options));
}

fs::path pull_model(const ModelRequest& model, Monitor& monitor) {
  HubOptions options = model.hub;
  options.refresh = true;
  const HubModel named = named_on_hub(model);
  const Snapshot snapshot = fetch_model(named, Wanted::model, options, monitor, check_for(model));
  with_language(model, named, snapshot, monitor);
  pull_other_parts(snapshot.folder, options, monitor);
  if (fs::exists(snapshot.folder / kAdapterConfig)) {
    if (const Config adapter = adapter_config_of(snapshot.folder)) pull_adapters_base(model, adapter, monitor);
  }
  return snapshot.folder;
}

uint64_t remove_model(const ModelRequest& model) {
  const uint64_t freed = remove_cached_model(hub_cache_folder(model.hub), named_on_hub(model));
  return freed + remove_orphaned_builds(hub_cache_folder(model.hub));
}

}  // namespace voxport
