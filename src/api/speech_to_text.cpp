#include "api/speech_to_text.h"

#include "bundle/open.h"

namespace voxport {

SpeechToText::SpeechToText(const ModelRequest& model, const RunOptions& options, Monitor& monitor)
    : SpeechToText(monitor, locate_to_run(model, options, monitor), options) {}

SpeechToText::SpeechToText(Monitor& monitor, const ModelSource& source, const RunOptions& options)
    : engine_(open_engine_for(source, options.engine)),
      recognizer_(open_recognizer(source, options.precision, *engine_, monitor)),
      transcriber_(*recognizer_, *engine_) {}

void SpeechToText::transcribe(std::span<const Recording> recordings, const TranscribeOptions& options, Monitor& monitor,
                              const std::function<void(TranscribeResult)>& finished) const {
  transcriber_.transcribe(recordings, options, monitor, finished);
}

Evaluation SpeechToText::evaluate(std::span<const ManifestItem> items, const TranscribeOptions& options,
                                  Monitor& monitor) const {
  return voxport::evaluate(transcriber_, items, options, monitor);
}

}  // namespace voxport
