#include "engine/onnxruntime/trace.h"

#include <fstream>

#include "base/profile.h"

namespace voxport::ort {
namespace {

// The record has up to a million events of a kilobyte, one on each line, of which two plain fields are wanted.
std::string_view field(std::string_view event, std::string_view quoted_key) {
  const size_t key = event.find(quoted_key);
  const size_t start = key == std::string_view::npos ? key : event.find_first_not_of(" :\"", key + quoted_key.size());
  if (start == std::string_view::npos) return {};
  return event.substr(start, event.find_first_of(",\"}", start) - start);
}

void add_events(const fs::path& file, std::string_view stage) {
  std::ifstream events(file);
  for (std::string event; std::getline(events, event);) {
    if (!field(event, "\"name\"").ends_with("_kernel_time")) continue;
    const double microseconds = parse_number(field(event, "\"dur\"")).value_or(0);
    add_to_profile(stage, field(event, "\"op_name\""), {.calls = 1, .seconds = microseconds / 1e6});
  }
}

}  // namespace

Trace::Trace(std::string stage, const OrtSessionOptions* options)
    : stage_(std::move(stage)),
      scratch_(fs::temp_directory_path()),
      options_(make(api().ReleaseSessionOptions, api().CloneSessionOptions, options)) {
  check(api().EnableProfiling(options_.get(), (scratch_.path() / "trace").c_str()));
}

Trace::~Trace() {
  const ProfiledStage stage("profiling");
  std::error_code unreadable;
  for (const fs::directory_entry& file : fs::directory_iterator(scratch_.path(), unreadable)) add_events(file, stage_);
}

}  // namespace voxport::ort
