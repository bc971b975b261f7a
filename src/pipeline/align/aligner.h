// Times a given text by what a recognizer heard. The times owe nothing to the text, so a fault in one part of it moves
// no other.
#pragma once

#include "pipeline/align/given_text.h"
#include "pipeline/transcribe/transcriber.h"

namespace voxport {

// A segment for each passage that was said. A passage that was not, and speech that the text lacks, are warnings.
// Throws if the two have next to nothing in common.
Transcript align(std::span<const GivenPassage> text, const Transcript& heard, Monitor& monitor);

// Transcribes as `recognize` does, but gives the text in place of each recording's own words. The text must outlive it.
TranscribeFunction aligning(TranscribeFunction recognize, std::span<const GivenPassage> text);

}  // namespace voxport
