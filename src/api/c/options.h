// The C structs as fronts of the option tables. A field that is zero is left out; `by_name` comes last, and wins.
#pragma once

#include "api/conversion.h"
#include "api/options.h"
#include "voxport/voxport.h"

namespace voxport::c {

ModelRequest model_request(const voxport_model* given, std::string_view default_name = {});
RunOptions options_of(const voxport_run_options* given);
ExportOptions options_of(const voxport_export_options* given);
VerifyRequest options_of(const voxport_verify_options* given);
SubtitleOptions options_of(const voxport_subtitle_options* given);
// Each of these is read by one table for a single call, and by another for a folder.
NamedOptions named_options_of(const voxport_transcribe_options* given);
NamedOptions named_options_of(const voxport_speak_options* given);

}  // namespace voxport::c
