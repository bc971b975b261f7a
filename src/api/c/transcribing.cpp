// The C API's functions that take recordings.
#include <deque>

#include "api/c/arguments.h"
#include "api/c/call.h"
#include "api/c/handles.h"
#include "api/c/options.h"
#include "api/c/results.h"
#include "api/json.h"
#include "base/files/text_file.h"
#include "base/os/descriptor.h"
#include "pipeline/jobs/input_files.h"
#include "text/lists/hotword_list.h"
#include "text/unicode/language.h"

using namespace voxport;
using namespace voxport::c;

namespace {

AudioOptions audio_options_of(const voxport_recording& given) {
  static_assert(kEachChannel == VOXPORT_EACH_CHANNEL);
  AudioOptions options{.channel = within(given.channel, kEachChannel, kMostChannels, "channel"),
                       .raw_channels = std::max(within(given.channels, 0, kMostChannels, "channels"), 1)};
  options.track = within(given.track, 0, kMostTracks, "track");
  if (given.sample_rate != 0 || given.samples != nullptr || given.channels != 0) {
    options.raw_rate = within(given.sample_rate, kMinSampleRate, kMaxSampleRate, "sample_rate");
  }
  if (given.samples != nullptr && given.count % options.raw_channels != 0) {
    fail_usage("{} samples are no whole number of frames of {} channels", given.count, options.raw_channels);
  }
  return options;
}

// The caller's recordings, with the descriptors that they point at.
class Recordings {
 public:
  Recordings(const voxport_recording* given, size_t count) {
    for (const voxport_recording& each : read_array(given, count, "voxport_recording")) {
      const std::string place = count == 1 ? "the recording" : fmt("recording {}", all_.size());
      all_.push_back(with_context(place, [&] { return recording_of(each, place); }));
    }
  }

  std::span<const Recording> all() const { return all_; }

 private:
  Recording recording_of(const voxport_recording& given, const std::string& place) {
    const std::string path = text_of(given.path);
    const int sources =
        !path.empty() + (given.descriptor != nullptr) + (given.bytes != nullptr) + (given.samples != nullptr);
    if (sources != 1) fail_usage("expected one of path, descriptor, bytes and samples, found {}", sources);
    if (!(given.offset >= 0 && given.duration >= 0)) fail_usage("offset and duration are seconds, 0 or more");
    const std::string name = !text_of(given.name).empty() ? given.name : !path.empty() ? path : place;
    Recording recording = open_later(given, name, {given.offset, unless_zero(given.duration)}, audio_options_of(given));
    recording.name = name;
    recording.language_hint = parse_language_tag(text_of(given.language));
    return recording;
  }

  Recording open_later(const voxport_recording& given, const std::string& name, const AudioRange& range,
                       const AudioOptions& options) {
    if (given.samples != nullptr) {
      return Recording::from_samples(name, {given.samples, given.count}, *options.raw_rate, range, options);
    }
    if (given.bytes != nullptr) {
      return Recording::from_bytes(name, {static_cast<const char*>(given.bytes), given.count}, range, options);
    }
    if (given.descriptor != nullptr) {
      return Recording::from_descriptor(name, descriptors_.emplace_back(duplicate(*given.descriptor)), options, range);
    }
    return Recording::from_file(given.path, range, options);
  }

  std::deque<Descriptor> descriptors_;
  std::vector<Recording> all_;
};

using Finished = std::function<void(TranscribeResult)>;

TranscribeListener listener_for(ApiCall& call, const TranscribeCallOptions& given, Finished finished) {
  TranscribeListener listener{.finished = std::move(finished), .keeps_segments = !given.stream_only};
  if (call.wants_segments()) {
    listener.segments_ready = [&call](size_t index, const Transcript& part) {
      for (const Segment& segment : part.segments) call.send(index, *Results().segment(segment));
    };
  }
  return listener;
}

void transcribe(voxport_transcriber* transcriber, const voxport_recording* recordings, size_t count,
                const voxport_transcribe_options* options, ApiCall& call, Finished finished) {
  const ModelInUse model(transcriber);
  const TranscribeCallOptions given = transcribe_call_options().read(named_options_of(options));
  model->transcribe(Recordings(recordings, count).all(), given.transcribe, call,
                    listener_for(call, given, std::move(finished)));
}

voxport_status status_of(Fault fault) {
  if (fault == Fault::none) return VOXPORT_OK;
  return fault == Fault::model ? VOXPORT_FAILED : VOXPORT_BAD_INPUT;
}

// A call that has one recording.
voxport_status run_for_transcript(const voxport_callbacks* callbacks, voxport_transcript** transcript,
                                  const std::function<void(ApiCall&, const Finished&)>& work) {
  clear(transcript);
  return run_call(callbacks, [&](ApiCall& call) {
    TranscribeResult result;
    work(call, [&](TranscribeResult only) { result = std::move(only); });
    if (status_of(result.fault) == VOXPORT_BAD_INPUT) throw BadInput(result.error);
    require(result.fault == Fault::none, "{}", result.error);
    call.settle();
    Results results;
    if (transcript != nullptr) *transcript = results.hand_over(results.transcript(result.transcript));
  });
}

std::vector<GivenPassage> passages_of(const char* text) {
  const std::string_view given = required(text, "text");
  try {
    return parse_given_text(decode_text(given));
  } catch (const Error& error) {
    throw BadInput(error.what());
  }
}

}  // namespace

voxport_status voxport_transcribe(voxport_transcriber* transcriber, const voxport_recording* recording,
                                  const voxport_transcribe_options* options, const voxport_callbacks* callbacks,
                                  voxport_transcript** transcript) {
  return run_for_transcript(callbacks, transcript, [&](ApiCall& call, const Finished& finished) {
    transcribe(transcriber, recording, 1, options, call, finished);
  });
}

voxport_status voxport_align(voxport_transcriber* transcriber, const voxport_recording* recording, const char* text,
                             const voxport_transcribe_options* options, const voxport_callbacks* callbacks,
                             voxport_transcript** transcript) {
  return run_for_transcript(callbacks, transcript, [&](ApiCall& call, const Finished& finished) {
    const ModelInUse model(transcriber);
    const TranscribeCallOptions given = transcribe_call_options().read(named_options_of(options));
    model->align(Recordings(recording, 1).all()[0], passages_of(text), given.transcribe, call,
                 listener_for(call, given, finished));
  });
}

voxport_status voxport_diarize(const voxport_model* model, const voxport_run_options* run,
                               const voxport_recording* recording, const voxport_transcribe_options* options,
                               const voxport_callbacks* callbacks, voxport_transcript** transcript) {
  return run_for_transcript(callbacks, transcript, [&](ApiCall& call, const Finished& finished) {
    require_models_usable();
    const TranscribeOptions how = transcribe_call_options().read(named_options_of(options)).transcribe;
    const Recordings recordings(recording, 1);
    const std::string_view usual = how.speakers.model.empty() ? kDefaultDiarizationModel : how.speakers.model;
    const SpeakerLabels labels(model_request(model, usual), options_of(run), call);
    note_model_loaded();
    labels.find_turns(recordings.all(), how, call, {.finished = finished});
  });
}

voxport_status voxport_transcribe_batch(voxport_transcriber* transcriber, const voxport_recording* recordings,
                                        size_t count, const voxport_transcribe_options* options,
                                        const voxport_callbacks* callbacks) {
  return run_call(callbacks, [&](ApiCall& call) {
    transcribe(transcriber, recordings, count, options, call, [&](const TranscribeResult& result) {
      Results results;
      const voxport_outcome outcome{
          .size = sizeof outcome,
          .status = status_of(result.fault),
          .error = result.error.c_str(),
          .transcript = result.fault == Fault::none ? results.transcript(result.transcript) : nullptr};
      call.send(result.index, outcome);
    });
  });
}

voxport_status voxport_evaluate(voxport_transcriber* transcriber, const char* manifest,
                                const voxport_transcribe_options* options, const voxport_callbacks* callbacks,
                                char** json) {
  return run_for_text(callbacks, json, [&](ApiCall& call) {
    required(json, "json");
    const ModelInUse model(transcriber);
    const TranscribeOptions how = transcribe_call_options().read(named_options_of(options)).transcribe;
    return to_json(model->evaluate(read_manifest(required_path(manifest, "manifest"), call), how, call));
  });
}

voxport_status voxport_list_recordings(const char* path, char** json) {
  return run_for_text(nullptr, json, [&](ApiCall&) {
    required(json, "json");
    return to_json(list_recordings(required_path(path, "path")));
  });
}

voxport_status voxport_read_hotwords(const char* file_or_words, char*** hotwords) {
  clear(hotwords);
  return run_call(nullptr, [&](ApiCall&) {
    required(hotwords, "hotwords");
    Results results;
    *hotwords = results.hand_over(results.list(read_hotwords(required(file_or_words, "file_or_words"))));
  });
}
