// Graphs whose shapes are fixed, as Core ML wants them: they take one clip, padded to a window, and its length.
#pragma once

#include "models/family.h"
#include "models/tasks/recognizer.h"

namespace voxport {

// In samples: the one asked for, or 15 s.
int64_t window_of(const LayoutRequest& request);

struct WindowInputs {
  Value audio;   // f32 [1, window]
  Value length;  // i32 [1]
};
// Declares `audio` and `audio_length`.
WindowInputs window_inputs(Graph& graph, int64_t window);

// A loop takes a fixed window as it takes any graph, through these two. `first` is the graph that the audio goes into.
// The limits of a loop, narrowed to one clip of the window's length if `first` has one.
RecognizerLimits within_window(const RecognizerLimits& limits, const Session& first);
// As pad_clips, and up to that window.
std::vector<Tensor> audio_inputs(std::span<const Clip> clips, int64_t shortest, const Session& first);

}  // namespace voxport
