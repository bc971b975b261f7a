// The C API's functions over the record of outputs.
#include "api/c/arguments.h"
#include "api/c/call.h"
#include "pipeline/jobs/output_record.h"

using namespace voxport;
using namespace voxport::c;

namespace {

int public_state(OutputState state) {
  if (state == OutputState::absent) return VOXPORT_OUTPUT_ABSENT;
  if (state == OutputState::foreign) return VOXPORT_OUTPUT_FOREIGN;
  return state == OutputState::finished || state == OutputState::outdated ? VOXPORT_OUTPUT_UNCHANGED
                                                                          : VOXPORT_OUTPUT_EDITED;
}

}  // namespace

voxport_status voxport_output_state(const char* path, int* state) {
  clear(state);
  return run_call(nullptr, [&](ApiCall& call) {
    required(state, "state");
    *state = public_state(OutputRecord::of_this_process().examine(required_path(path, "path"), /*recipe=*/"", call));
  });
}

voxport_status voxport_write_output(const char* path, const void* bytes, size_t byte_count) {
  return run_call(nullptr, [&](ApiCall& call) {
    const std::string_view content(byte_count == 0 ? "" : static_cast<const char*>(required(bytes, "bytes")),
                                   byte_count);
    OutputRecord::of_this_process().write(required_path(path, "path"), content, /*recipe=*/"", /*overwrite=*/false,
                                          call);
  });
}
