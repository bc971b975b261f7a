// `voxport models`.
#include "api/json.h"
#include "cli/commands/commands.h"
#include "cli/model_flags.h"
#include "cli/reports.h"

namespace voxport {
namespace {

class List final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.toggle("--json", json_, "Print JSON");
    flags.option(*hub_options().find("cache_dir"), hub_);
  }

  void run(Console& console) override {
    const std::vector<CachedModel> models = cached_models(hub_options().read(hub_));
    console.print(json_ ? to_json(models) : cache_report(models));
  }

 private:
  NamedOptions hub_;
  bool json_ = false;
};

class Pull final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.list("MODEL", "", names_, "Short names or hub ids").many().required();
    model_.declare_source(flags, {"base", "vocoder"});
  }

  void run(Console& console) override {
    for (const std::string& name : names_) {
      model_.name = name;
      attempt(console, [&] { console.print(fmt("{}\n", pull_model(model_.request(), console))); });
    }
  }

 private:
  std::vector<std::string> names_;
  ModelFlags model_;
};

class Remove final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.list("MODEL", "", names_, "Short names or hub ids").many().required();
    Option revision = *source_options().find("revision");
    revision.default_in_words = "all";
    flags.option(revision, model_.source);
    flags.option(*hub_options().find("cache_dir"), model_.source);
  }

  void run(Console& console) override {
    for (const std::string& name : names_) {
      console.throw_if_cancelled();
      model_.name = name;
      attempt(console, [&] {
        console.note(fmt("Removed {}, freeing {}.", name, format_bytes(remove_model(model_.request()))));
      });
    }
  }

 private:
  std::vector<std::string> names_;
  ModelFlags model_;
};

}  // namespace

std::unique_ptr<Command> list_models_command() { return std::make_unique<List>(); }
std::unique_ptr<Command> pull_models_command() { return std::make_unique<Pull>(); }
std::unique_ptr<Command> remove_models_command() { return std::make_unique<Remove>(); }

}  // namespace voxport
