#include "cli/model_flags.h"

#include <algorithm>

#include "base/profile.h"
#include "text/lists/hotword_list.h"

namespace voxport {

void ModelFlags::declare_name(Flags& flags, std::string_view default_name) {
  name = default_name;
  flags.text("-m,--model", "MODEL", name, fmt("{} [{}]", kModelHelp, default_name));
}

void ModelFlags::declare_source(Flags& flags, std::initializer_list<std::string_view> except) {
  flags.options(source_options(), source, except);
}

void ModelFlags::declare_run(Flags& flags, std::string_view except) {
  // A command uses its model at once, so it has no use for compiling later.
  flags.options(voxport::run_options(), run, {"compilation", except});
  flags.action("--profile", start_profile, "At the end, show the time by stage and by operation")
      .heading(voxport::run_options().rows().front().heading);
}

ModelRequest ModelFlags::request_for(const NamedOptions& given) const {
  ModelRequest model = request();
  if (const auto found = given.find("language"); found != given.end() && !found->second.empty())
    model.spoken_language = found->second.back();
  return model;
}

NamedOptions with_hotwords_read(NamedOptions given) {
  const auto arguments = given.extract("hotwords");
  if (!arguments) return given;
  for (const std::string& argument : arguments.mapped()) {
    std::ranges::move(read_hotwords(argument), std::back_inserter(given["hotwords"]));
  }
  return given;
}

}  // namespace voxport
