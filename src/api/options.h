// Every option table that a front may offer, by name.
#pragma once

#include <span>

#include "api/models.h"
#include "pipeline/speak/job.h"
#include "pipeline/transcribe/job.h"

namespace voxport {

// What one call of the library takes besides the options of its task.
struct TranscribeCallOptions {
  TranscribeOptions transcribe;
  bool stream_only = false;
};

struct SpeakCallOptions {
  SpeakOptions speak;
  bool skip_if_done = false;
};

const OptionTable<TranscribeCallOptions>& transcribe_call_options();
const OptionTable<SpeakCallOptions>& speak_call_options();

struct NamedTable {
  std::string_view name;
  const OptionRows* table;
};

std::span<const NamedTable> option_tables();
// As voxport_describe_options gives them.
std::string option_tables_json();

}  // namespace voxport
