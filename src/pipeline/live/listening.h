// A recording, most often a pipe or a microphone, through a live session.
#pragma once

#include "pipeline/live/session.h"

namespace voxport {

using ShowLiveEvent = std::function<void(const LiveEvent&)>;

// As Transcriber::transcribe, but `show` is given each event as it comes. When the monitor cancels, what has been read
// is still transcribed, since it cannot be had again. The transcriber must outlive the function.
TranscribeFunction listening(const Transcriber& transcriber, ShowLiveEvent show);

}  // namespace voxport
