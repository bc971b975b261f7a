// A transcript to read, in Markdown: paragraphs by speaker and by pause, each with its time.
#pragma once

#include "pipeline/transcribe/transcript.h"

namespace voxport {

std::string markdown_title(const Transcript& transcript);
// Each after a blank line, as in "**[1:05] Ann:** Good morning."
std::string markdown_paragraphs(const Transcript& transcript);

}  // namespace voxport
