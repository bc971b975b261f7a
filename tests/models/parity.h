// Comparing a family with what its makers' code computed: a fixture is a checkpoint and its expected.npz.
#pragma once

#include "bundle/manifest.h"
#include "bundle/source_model.h"
#include "engine/engine.h"
#include "models/tasks/recognizer.h"
#include "support/support.h"

namespace voxport {

// The bars: of the largest expected value, and absolute for features.
constexpr double kParity = 1e-4;
constexpr double kFeatureParity = 1e-3;

// samples/hello.flac as f32 [1, samples], and its length as i64 [1].
const Tensor& sample_audio();
Tensor sample_length();

// ONNX Runtime, or OpenVINO if VOXPORT_TEST_ENGINE says so; CTest runs these tests with each.
// VOXPORT_TEST_DEVICE names a device other than the CPU.
const Engine& test_engine();
// A tuned layout is written as that engine's tuned builds are. The manifest is not written.
Manifest write_for_test_engine(const SourceModel& model, std::string_view layout, Precision precision,
                               const fs::path& folder);

class Oracle {
 public:
  explicit Oracle(std::string fixture_name);

  const fs::path& path() const { return path_; }
  const Checkpoint& checkpoint() const { return checkpoint_; }
  bool has(const std::string& key) const { return expected_.contains(key); }
  Tensor operator[](const std::string& key) const { return expected_.at(key).load(); }
  std::string text(const std::string& key) const { return std::string((*this)[key].bytes()); }
  std::vector<int64_t> ids(const std::string& key) const;

  // These print the measured difference too.
  void expect_close(const Tensor& actual, const Tensor& expected, std::string_view what, double bar = kParity) const;
  void expect_features(const Tensor& actual, const Tensor& expected) const;

  Layout layout(std::string_view name) const;
  // Goes through a file, so that a full-size graph is no different from a tiny one.
  std::unique_ptr<Session> compile(const Graph& graph) const;
  // As `transcribe` would run the checkpoint, in a cache of its own.
  std::unique_ptr<Recognizer> tuned(Precision precision) const;

 private:
  std::string name_;
  fs::path path_;
  Checkpoint checkpoint_;
  StoredTensors expected_;
  TemporaryFolder scratch_;
};

Recognition recognize(const Recognizer& recognizer, std::span<const float> samples,
                      const RecognitionOptions& options = {});
std::string text_of(const Recognition& recognition);
// The words with their times, to compare.
std::string words_of(const Recognition& recognition);
// Clips of several lengths and options give together, what each gives alone on a thread of its own, and words that make
// up their text. The last clip is the sample, with the hotword.
void expect_independent_clips(const Recognizer& recognizer, const std::string& hotword);

// A copy of a fixture's checkpoint in which one text file has `from` replaced by `to`.
fs::path edited_checkpoint(const TemporaryFolder& folder, const std::string& fixture_name, const std::string& file,
                           std::string_view from, std::string_view to);
struct ZeroTensor {
  std::string name;
  Sizes sizes;
  bool is_fp8 = false;
};
// Saves the file again, as safetensors, with these beside its own tensors or in place of those of the same names.
void add_zero_tensors(const fs::path& weights_file, const std::vector<ZeroTensor>& tensors);
// The error that building the checkpoint's graphs gives.
std::string conversion_error(const fs::path& checkpoint);

}  // namespace voxport
