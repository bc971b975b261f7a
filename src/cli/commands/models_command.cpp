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
    declare_cache(flags, hub_);
  }

  void run(Console& console) override {
    const std::vector<CachedModel> models = cached_models(hub_);
    console.print(json_ ? to_json(models) : cache_report(models));
  }

 private:
  HubOptions hub_;
  bool json_ = false;
};

class Pull final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.list("MODEL", "", names_, "Short names or hub ids").many().required();
    declare_hub(flags, model_);
  }

  void run(Console& console) override {
    for (const std::string& name : names_) {
      model_.name = name;
      attempt(console, [&] { console.print(fmt("{}\n", pull_model(model_, console))); });
    }
  }

 private:
  std::vector<std::string> names_;
  ModelRequest model_;
};

class Remove final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.list("MODEL", "", names_, "Short names or hub ids").many().required();
    flags.text("--revision", "NAME", model_.revision, "Only this branch, tag or commit").group("HUB");
    declare_cache(flags, model_.hub);
  }

  void run(Console& console) override {
    for (const std::string& name : names_) {
      console.throw_if_cancelled();
      model_.name = name;
      attempt(console, [&] { console.note(fmt("Removed {}, freeing {}.", name, format_bytes(remove_model(model_)))); });
    }
  }

 private:
  std::vector<std::string> names_;
  ModelRequest model_;
};

}  // namespace

std::unique_ptr<Command> list_models_command() { return std::make_unique<List>(); }
std::unique_ptr<Command> pull_models_command() { return std::make_unique<Pull>(); }
std::unique_ptr<Command> remove_models_command() { return std::make_unique<Remove>(); }

}  // namespace voxport
