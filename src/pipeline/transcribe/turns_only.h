// Recordings in, and transcripts out that have the speakers' turns and no words.
#pragma once

#include "pipeline/transcribe/transcriber.h"

namespace voxport {

// As Transcriber::transcribe, one recording after another, and on the calling thread.
void find_turns(const Diarizer& diarizer, std::span<const Recording> recordings, const TranscribeOptions& options,
                Monitor& monitor, const TranscribeListener& listener);

}  // namespace voxport
