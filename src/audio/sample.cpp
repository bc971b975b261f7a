#include "audio/sample.h"

#include "base/files/output.h"

namespace voxport {

// samples/hello.flac, embedded by the build.
std::string_view speech_sample();

fs::path write_built_in_recording(const fs::path& folder) {
  fs::path file = folder / "sample.flac";
  OutputFile(file).write(speech_sample());
  return file;
}

}  // namespace voxport
