#include "server/routes/request_options.h"

#include "api/options.h"

namespace voxport {
namespace {

std::optional<std::string> as_field(std::string_view name, std::string_view value) {
  for (const NamedTable& named : option_tables()) {
    if (named.table->find(name) != nullptr || name == "model") {
      return value.empty() ? field_for(name) : fmt("{}={}", field_for(name), value);
    }
  }
  return std::nullopt;
}

}  // namespace

std::string field_for(std::string_view option) {
  if (option == "known_speaker") return "known_speaker_references";
  if (option == "instruct") return "instructions";
  return std::string(option == "format" ? "response_format" : option);
}

NamedOptions requested_options(const OptionRows& table, const ReadField& read) {
  NamedOptions given;
  for (const Option& option : table.rows()) {
    if (option.is_restricted) continue;
    OptionValues values = read(field_for(option.name), option);
    if (option.is_on_by_default()) {
      const Option off{.name = "no_" + option.name, .type = OptionType::flag};
      for (const std::string& value : read(off.name, off)) {
        values.emplace_back(off.normalized(value) == "true" ? "false" : "true");
      }
    }
    if (!values.empty()) given[option.name] = std::move(values);
  }
  return given;
}

void drop_unusable_hints(NamedOptions& given, const NamedOptions& changed, const OptionRows& table,
                         const Capabilities& model, Monitor& monitor) {
  for (const auto& [name, values] : changed) {
    // A translation that is none would be a wrong result.
    if (!table.find(name)->is_ability || model.honours(name) || name == "translate") continue;
    given.erase(name);
    monitor.note(fmt("The model cannot use this request's {}, which was ignored.", field_for(name)));
  }
}

void with_field_errors(const std::function<void()>& read, std::string_view field) {
  try {
    read();
  } catch (const HttpError&) {
    throw;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::usage) throw;
    throw HttpError::invalid(field_for(error.option().empty() ? field : error.option()),
                             spell_options(error.what(), as_field));
  }
}

}  // namespace voxport
