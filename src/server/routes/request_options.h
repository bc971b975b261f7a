// The library's options as fields of a request. A field has its option's name, but where OpenAI has another.
#pragma once

#include "base/options/table.h"
#include "models/tasks/capabilities.h"
#include "server/http/exchange.h"

namespace voxport {

std::string field_for(std::string_view option);

// The values that a request has for a field, as texts. The option tells their type.
using ReadField = std::function<OptionValues(const std::string& field, const Option& option)>;

// A restricted option, such as one that names a file, is never read. One that is on by default can also be turned off
// as on the command line, by a field such as no_vad.
NamedOptions requested_options(const OptionRows& table, const ReadField& read);

// Clients send their hints whatever the model, so one that it cannot use is no error: it is left out, with a note.
// `changed` are those of `given` that are not at their defaults.
void drop_unusable_hints(NamedOptions& given, const NamedOptions& changed, const OptionRows& table,
                         const Capabilities& model, Monitor& monitor);

// Runs `read`, and turns a usage error into an HttpError about the field of its option, or else about `field`.
void with_field_errors(const std::function<void()>& read, std::string_view field = {});

}  // namespace voxport
