// The values of voxport.hpp. Each is the C struct of like name in voxport.h, which explains its fields and defaults.
#pragma once

#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "voxport/voxport.h"

// NOLINTNEXTLINE(modernize-concat-nested-namespaces): C++17 cannot, with an inline one.
namespace voxport {
inline namespace v1 {

class Error : public std::runtime_error {
 public:
  Error(voxport_status status, const std::string& message) : std::runtime_error(message), status_(status) {}
  voxport_status status() const { return status_; }

 private:
  voxport_status status_;
};

struct Model {
  std::string name{};
  std::string base{};
  std::string vocoder{};
  std::string revision{};
  std::string token{};
  std::string cache_dir{};
  bool offline = false;
  bool force_download = false;
  std::vector<std::string> by_name{};
};

enum class Compile {
  from_files = VOXPORT_COMPILE_FROM_FILES,
  now = VOXPORT_COMPILE_NOW,
  later = VOXPORT_COMPILE_LATER
};

struct RunOptions {
  std::string precision{};
  std::string engine{};
  std::string device{};
  std::vector<std::string> engine_options{};
  int threads = 0;
  int workers = 0;
  int group_size = 0;
  Compile compilation = Compile::from_files;
  std::vector<std::string> by_name{};
};

struct ExportOptions {
  std::string format{};
  std::string precision{};
  std::string layout{};
  std::string max_drift{};
  std::vector<std::string> calibration{};
  std::string plan{};
  double window_seconds = 0;
  int opset = 0;
  int group_size = 0;
  int threads = 0;
  bool verify = true;
  bool overwrite = false;
  std::vector<std::string> by_name{};
};

struct VerifyOptions {
  std::string against{};
  std::vector<std::string> audio{};
  std::vector<std::string> texts{};
  std::string expected{};
  std::string max_drift{};
  std::string report{};
  std::vector<std::string> by_name{};
};

struct Verification {
  bool passed = false;
  std::string error{};  // The faults, if it did not pass.
  std::string json{};
};

// It only points at bytes and samples, which must last until it has been transcribed.
struct Recording {
  static Recording file(std::string path) { return {std::move(path)}; }
  static Recording stream(int descriptor) { return {{}, descriptor}; }
  static Recording memory(std::string_view bytes) {
    return {{}, {}, bytes.empty() ? "" : bytes.data(), {}, bytes.size()};
  }
  static Recording floats(const float* samples, size_t count, int sample_rate, int channels = 1) {
    static constexpr float kNone = 0;
    return {{}, {}, {}, count == 0 ? &kNone : samples, count, sample_rate, channels};
  }

  std::string path{};
  std::optional<int> descriptor{};
  const void* bytes = nullptr;
  const float* samples = nullptr;
  size_t count = 0;
  int sample_rate = 0;
  int channels = 0;
  int channel = 0;
  double offset = 0;
  double duration = 0;
  std::string name{};
  std::string language{};
  int track = 0;
};

struct TranscribeOptions {
  std::string language{};
  std::string prompt{};
  std::vector<std::string> hotwords{};
  std::optional<double> temperature{};
  double max_seconds = 0;
  int beam_size = 1;
  bool word_times = false;
  bool translate = false;
  bool itn = false;
  bool vad = true;
  bool stream_only = false;
  bool timestamps = true;
  std::vector<std::string> by_name{};
  bool diarize = false;
  int num_speakers = 0;
  int min_speakers = 0;
  int max_speakers = 0;
  std::vector<std::string> known_speakers{};
  std::string diarization_model{};
};

struct SubtitleOptions {
  int line_width = 0;
  int cue_lines = 0;
  double cue_seconds = 0;
  std::vector<std::string> by_name{};
};

struct Word {
  std::string text{};
  double start = 0;
  double end = 0;
  double confidence = 0;
  bool estimated = false;
};

struct Segment {
  std::string text{};
  double start = 0;
  double end = 0;
  std::vector<Word> words{};
  std::string language{};
  std::string emotion{};
  std::string event{};
  int channel = 0;
  int track = 0;
  std::string speaker{};
};

struct LiveEvent {
  std::string type{};
  int64_t utterance = 0;
  Segment segment{};
  std::string tentative{};
};

struct Turn {
  std::string speaker{};
  double start = 0;
  double end = 0;
  int channel = 0;
  int track = 0;
};

struct TranscriptWarning {
  std::string message{};
  double start = 0;
  double end = 0;
};

struct Transcript {
  // As txt, json, jsonl, srt, vtt, tsv, md or rttm.
  inline std::string format(const std::string& format_name, const SubtitleOptions& options = {}) const;

  std::string name{};
  std::string text{};
  std::string language{};
  double duration = 0;
  std::vector<Segment> segments{};
  std::vector<TranscriptWarning> warnings{};
  std::vector<Turn> turns{};
};

struct SpeakOptions {
  std::string format{};
  std::string voice{};
  std::string voice_file{};
  std::string language{};
  std::string lexicon{};
  double speed = 1;
  uint64_t seed = 0;
  bool skip_if_done = false;

  bool streaming_text = false;
  std::string instruction{};
  std::string voice_text{};
  std::optional<double> temperature{};
  std::optional<int64_t> top_k{};
  std::optional<double> top_p{};
  std::optional<double> repetition_penalty{};
  std::optional<double> subtalker_temperature{};
  std::optional<int64_t> subtalker_top_k{};
  std::optional<double> subtalker_top_p{};
  std::optional<int64_t> max_frames{};

  std::optional<double> threshold{};
  std::optional<double> min_length_ratio{};
  std::optional<double> max_length_ratio{};
  std::vector<std::string> by_name{};
};

struct Speech {
  std::string bytes{};
  std::vector<std::string> warnings{};
  bool skipped = false;
};

enum class Output {
  absent = VOXPORT_OUTPUT_ABSENT,
  unchanged = VOXPORT_OUTPUT_UNCHANGED,
  edited = VOXPORT_OUTPUT_EDITED,
  foreign = VOXPORT_OUTPUT_FOREIGN
};

struct Outcome {
  voxport_status status = VOXPORT_OK;
  std::string error{};
  Transcript transcript{};
  Speech speech{};
};

struct Callbacks {
  // True ends the call with VOXPORT_CANCELLED.
  std::function<bool()> cancelled{};
  std::function<void(std::string_view task, double done, double total, std::string_view unit)> progress{};
  std::function<void(std::string_view message)> note{};
  std::function<void(size_t index, Segment segment)> segment{};
  std::function<void(size_t index, std::string_view bytes)> audio{};
  std::function<void(size_t index, Outcome outcome)> finished{};
};

}  // namespace v1
}  // namespace voxport
