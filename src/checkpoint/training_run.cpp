#include "checkpoint/training_run.h"

#include <algorithm>
#include <ranges>

#include "checkpoint/choose_weights.h"
#include "checkpoint/config/config.h"
#include "checkpoint/tensors/weights_file.h"

namespace voxport {

std::optional<fs::path> choose_save(const FileSet& run, Monitor& monitor) {
  constexpr std::string_view kPrefix = "checkpoint-";
  const auto is_model = [](const std::string& name) { return is_named_like_weights(name) || is_adapter_name(name); };
  const auto state_of = [](const std::string& save) { return save + "/trainer_state.json"; };
  if (std::ranges::any_of(run.names(), is_model)) return std::nullopt;
  // The state is written last, so a save without it was cut short.
  std::map<int64_t, std::string> saves;
  for (const std::string& name : run.subfolders()) {
    const std::optional<int64_t> step =
        name.starts_with(kPrefix) ? parse_integer(std::string_view(name).substr(kPrefix.size())) : std::nullopt;
    if (step && run.has(state_of(name))) saves[*step] = name;
  }
  if (saves.empty()) return std::nullopt;

  const std::string& last = saves.rbegin()->second;
  const Config state = Config::parse_json(run.read(state_of(last)).view(), run.label(state_of(last)));
  // The path is one on the machine that trained the model.
  const std::string best = fs::path(replace_all(state["best_model_checkpoint"].text_or(""), "\\", "/")).filename();
  const bool has_best = std::ranges::count(std::views::values(saves), best) > 0;
  monitor.note(fmt("Taking {}, the run's {} save; to take another, give its path.", has_best ? best : last,
                   has_best ? "best" : "last"));
  return run.path_of(has_best ? best : last);
}

}  // namespace voxport
