#include "pipeline/transcribe/turns_only.h"

#include <algorithm>

#include "pipeline/audio/clip_reader.h"

namespace voxport {
namespace {

constexpr std::string_view kFindingTurns = "finding speakers";

// `report` is given the seconds that were read, and those that are expected.
Transcript turns_of(const Recording& recording, const SpeakerRequest& request, double max_seconds, Monitor& monitor,
                    const std::function<void(double, double)>& report) {
  // As for transcribing, so that the same tracks are read. The clips are not needed.
  ClipReader reader(recording.open(monitor), recording.language_hint, /*vad=*/false, {});
  SpeakerStream speakers(request, reader.labels());
  while (!reader.ended()) {
    monitor.throw_if_cancelled();
    reader.advance([&](size_t lane, std::span<const float> samples) { speakers.add(lane, samples, monitor); });
    require(max_seconds == 0 || std::max(reader.seconds_read(), reader.expected_duration()) <= max_seconds,
            "it is longer than the limit of {} s", max_seconds);
    report(reader.seconds_read(), reader.expected_duration());
  }
  // An interrupt also ends ffmpeg, which must not be mistaken for the end of its file.
  monitor.throw_if_cancelled();
  Diarization found = speakers.finish(monitor);
  for (const Warning& warning : found.warnings) monitor.note(fmt("{}: {}", recording.name, warning.message));
  std::ranges::copy(reader.warnings(), std::back_inserter(found.warnings));
  return {.file = recording.name,
          .duration = reader.seconds_read(),
          .warnings = std::move(found.warnings),
          .turns = std::move(found.turns),
          .is_only_turns = true};
}

}  // namespace

void find_turns(const Diarizer& diarizer, std::span<const Recording> recordings, const TranscribeOptions& options,
                Monitor& monitor, const TranscribeListener& listener) {
  options.speakers.check();
  const SpeakerRequest request(diarizer, options.speakers, monitor);
  double done = 0;
  for (size_t index = 0; index < recordings.size(); ++index) {
    const Recording& recording = recordings[index];
    // The later recordings are taken to be as long as these on average.
    const auto report = [&](double read, double expected) {
      const double total = (done + expected) * static_cast<double>(recordings.size()) / static_cast<double>(index + 1);
      monitor.progress(kFindingTurns, done + read, read < expected ? total : 0, Monitor::Unit::seconds);
    };
    TranscribeResult result{.index = index};
    try {
      result.transcript = turns_of(recording, request, options.max_seconds, monitor, report);
    } catch (const std::runtime_error& error) {
      monitor.throw_if_cancelled();
      result = failed_result(index, recording.name, Fault::audio, error.what());
    }
    done += result.transcript.duration;
    listener.finished(std::move(result));
  }
  monitor.progress(kFindingTurns, done, done, Monitor::Unit::seconds);
}

}  // namespace voxport
