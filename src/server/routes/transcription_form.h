// What the fields of an upload ask for. A field that is wrong is an HttpError, and one that is ignored gets a note.
#pragma once

#include "pipeline/transcribe/transcript_format.h"
#include "server/routes/openai_json.h"
#include "server/routes/upload.h"
#include "server/service/models.h"

namespace voxport {

// How the client wants its transcript.
struct Reply {
  std::optional<TranscriptFormat> file_format;  // None for OpenAI's JSON.
  TranscriptDetail detail;
  bool streamed = false;
};

struct TranscriptionForm {
  Reply reply;
  TranscribeOptions options;
  AudioOptions audio;
  std::vector<std::string> possible_languages;  // Codes; empty for any.
};

TranscriptionForm parse_transcription_form(Upload& upload, const RecognitionModel& model, bool translate,
                                           HttpExchange& exchange);

}  // namespace voxport
