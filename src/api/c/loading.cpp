// The C API's functions that transcribers and speakers have alike: load, free, compile and release.
#include "api/c/arguments.h"
#include "api/c/call.h"
#include "api/c/handles.h"
#include "api/c/options.h"

using namespace voxport;
using namespace voxport::c;

namespace {

template <class Model, class Handle>
voxport_status load(const voxport_model* model, std::string_view default_name, const voxport_run_options* run,
                    const voxport_callbacks* callbacks, Handle** handle) {
  clear(handle);
  return run_call(callbacks, [&](ApiCall& call) {
    if (handle == nullptr) fail_usage("the argument for the model's handle is null");
    require_models_usable();
    const auto loaded = std::make_shared<const Model>(model_request(model, default_name), options_of(run), call);
    call.settle();
    *handle = static_cast<Handle*>(add_handle(loaded));
  });
}

}  // namespace

voxport_status voxport_transcriber_load(const voxport_model* model, const voxport_run_options* run,
                                        const voxport_callbacks* callbacks, voxport_transcriber** transcriber) {
  return load<SpeechToText>(model, kDefaultRecognitionModel, run, callbacks, transcriber);
}

void voxport_transcriber_free(voxport_transcriber* transcriber) { remove_handle(transcriber); }

voxport_status voxport_transcriber_compile(voxport_transcriber* transcriber) {
  return run_call(nullptr, [&](ApiCall&) { model_of<SpeechToText>(transcriber)->compile(); });
}

voxport_status voxport_transcriber_release(voxport_transcriber* transcriber) {
  return run_call(nullptr, [&](ApiCall&) { model_of<SpeechToText>(transcriber)->release(); });
}

voxport_status voxport_speaker_load(const voxport_model* model, const voxport_run_options* run,
                                    const voxport_callbacks* callbacks, voxport_speaker** speaker) {
  return load<TextToSpeech>(model, kDefaultSynthesisModel, run, callbacks, speaker);
}

void voxport_speaker_free(voxport_speaker* speaker) { remove_handle(speaker); }

voxport_status voxport_speaker_compile(voxport_speaker* speaker) {
  return run_call(nullptr, [&](ApiCall&) { model_of<TextToSpeech>(speaker)->compile(); });
}

voxport_status voxport_speaker_release(voxport_speaker* speaker) {
  return run_call(nullptr, [&](ApiCall&) { model_of<TextToSpeech>(speaker)->release(); });
}
