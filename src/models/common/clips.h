// The first and last steps of a recognizer's loop: clips to a padded batch, and timed tokens to text.
#pragma once

#include "base/tensor.h"
#include "decode/beam.h"
#include "decode/emission.h"
#include "models/tasks/graph_source.h"
#include "models/tasks/recognizer.h"
#include "text/tokenizers/vocabulary.h"

namespace voxport {

// The index of the sample at a time in seconds, or the size of `samples` if they end before it.
int64_t sample_at(std::span<const float> samples, double time);
std::span<const float> samples_in(std::span<const float> samples, TimeSpan span);

// audio f32 [clips, samples] and lengths i64 [clips]. A clip below `shortest` is lengthened with silence.
std::vector<Tensor> pad_clips(std::span<const Clip> clips, int64_t shortest);

// One phrase that spans the clip, or none if nothing was said.
std::vector<Phrase> phrases_of(const std::vector<Emission>& emissions, const Vocabulary& vocabulary,
                               double frame_seconds, const Clip& clip);

// The codes that a graph's metadata gives, under our key or sherpa-onnx's; empty if they are not known.
constexpr std::string_view kLanguagesKey = "languages";
std::vector<std::string> known_languages(const Metadata& metadata);
// What the results of a model that detects no language can say: its only one, or nothing.
std::string only_language(std::span<const std::string> languages);

// What every recognizer with a beam search can do. `speller` must outlive the result.
RecognitionCapabilities beam_search_capabilities(std::string model, std::vector<std::string> languages,
                                                 const Speller& speller);

// `vocabulary` must outlive it.
Speller speller_of(const Vocabulary& vocabulary);
// The search that the options ask for.
Beam beam_of(const RecognitionOptions& options, const Speller& speller);

}  // namespace voxport
