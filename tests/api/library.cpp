#include "api/library.h"

#include "audio/source.h"
#include "base/bytes.h"
#include "base/os/process.h"
#include "base/os/system.h"

namespace library_tests {
namespace {

// A death test's child keeps its parent's, as it could not remove one of its own.
class OwnCache : public testing::Environment {
  void SetUp() override {
    if (voxport::environment("VOXPORT_TEST_CACHE")) return;
    for (const char* name : {"VOXPORT_TEST_CACHE", "VOXPORT_CACHE", "HF_HUB_CACHE"}) {
      setenv(name, (folder_ ? *folder_ : folder_.emplace()).path().c_str(), /*replace=*/1);
    }
    setenv("HF_HUB_OFFLINE", "1", /*replace=*/1);
  }
  void TearDown() override { folder_.reset(); }

  std::optional<TemporaryFolder> folder_;
};

[[maybe_unused]] const testing::Environment* const kCache = testing::AddGlobalTestEnvironment(new OwnCache);

std::string output_of(const fs::path& program, const std::vector<std::string>& arguments) {
  const voxport::Monitor quiet;
  std::string log;
  voxport::Process process(program, arguments, voxport::Descriptor::open("/dev/null"),
                           [&](std::string_view line) { log += line; });
  std::string output(1'000'000, '\0');
  output.resize(process.read(output, quiet));
  EXPECT_EQ(process.wait(quiet), 0) << program << ": " << log;
  return output;
}

}  // namespace

std::string checkpoint(const std::string& fixture_name) {
  return voxport::source_path("tests/fixtures") / fixture_name / "checkpoint";
}

std::string sample_file() { return voxport::source_path("samples/hello.flac"); }

const std::vector<float>& sample_floats() {
  static const std::vector<float> samples = voxport::read_audio(sample_file(), 16000);
  return samples;
}

std::string content_of(const fs::path& file) { return std::string(voxport::Bytes::map(file).view()); }

std::string run_built(const std::string& program, const std::vector<std::string>& arguments) {
  return output_of(fs::path(VOXPORT_BUILD_DIR) / program, arguments);
}

std::string run_voxport(std::vector<std::string> arguments) {
  arguments.insert(arguments.end(), {"--threads", "1", "--precision", "fp32"});
  return run_built("bin/voxport", arguments);
}

std::vector<std::string> exported_symbols() {
#ifdef __APPLE__
  const std::string list = output_of(VOXPORT_NM, {"-gUj", VOXPORT_BUILD_DIR "/lib/libvoxport.dylib"});
#else
  const std::string list = output_of(VOXPORT_NM, {"-D", "--defined-only", VOXPORT_BUILD_DIR "/lib/libvoxport.so"});
#endif
  std::vector<std::string> names;
  for (const std::string_view line : voxport::split(voxport::trim(list), '\n')) {
    const std::string_view name = voxport::split(line, ' ').back();
    names.emplace_back(name.substr(name.starts_with("_voxport_") ? 1 : 0));
  }
  return names;
}

vx::RunOptions fp32() { return {.precision = "fp32", .threads = 1}; }

const vx::Transcriber& transcriber() {
  static const vx::Transcriber model({checkpoint("sensevoice")}, fp32());
  return model;
}

vx::Model speaker_model() {
  return {.name = checkpoint("speecht5-steady"), .vocoder = checkpoint("speecht5-steady") + "/../vocoder"};
}

const vx::Speaker& speaker() {
  static const vx::Speaker model(speaker_model(), fp32());
  return model;
}

vx::SpeakOptions voiced(const std::string& format) {
  return {.format = format, .voice_file = checkpoint("speecht5-steady") + "/../speaker.npy"};
}

void expect_error(voxport_status status, const std::string& words, const std::function<void()>& action) {
  try {
    action();
    ADD_FAILURE() << "expected an error with: " << words;
  } catch (const vx::Error& error) {
    EXPECT_EQ(error.status(), status) << error.what();
    EXPECT_THAT(error.what(), HasSubstr(words));
  }
}

}  // namespace library_tests
