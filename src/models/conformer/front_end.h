// The log-mel front ends of NeMo and GigaAM, which differ only in their settings.
#pragma once

#include "models/tasks/graph_source.h"
#include "nn/spectrum.h"
#include "nn/subsampling.h"

namespace voxport::conformer {

struct FrontEnd {
  // What lies beyond the ends of a clip, to centre the frames.
  enum class Padding : uint8_t { none, reflect, zeros };

  std::vector<double> window;  // It sits in the middle of the transform's frame.
  int64_t fft_size = 0;
  int64_t hop = 0;
  Tensor filters;  // f32 [mels, fft_size / 2 + 1]
  Padding padding = Padding::none;
  double preemphasis = 0;
  // The logarithm is of max(energy + guard, floor).
  double guard = 0;
  double floor = 0;
  // Each mel to a mean of 0 and a deviation of 1, over its clip.
  bool normalize = false;

  int64_t mels() const { return filters.size(0); }
  // In samples; enough for a reflection and for a deviation.
  int64_t shortest_clip() const { return std::max(fft_size, 2 * hop); }
};

// Whose code computed the features in training.
enum class MelExtractor : uint8_t {
  nemo,
  // Every GigaAM's. The first gives it NeMo's settings: a periodic window, mirrored ends, and by default the HTK scale.
  torchaudio,
};

// With their makers' usual settings.
FrontEnd nemo_front_end(int64_t mels, int64_t frame_samples = 400, int64_t fft_size = 512);
FrontEnd gigaam_front_end(int64_t mels, int64_t frame_samples, bool centred);

// Takes the window and the filters from that extractor's buffers under `scope`, where the checkpoint has them: some
// models were trained with rounded ones. The other extractor's are passed over, as they are by the makers' loader.
void take_stored_buffers(FrontEnd& front_end, const Checkpoint& checkpoint, std::string_view scope,
                         MelExtractor extractor);

// A graph's metadata carries its front end exactly. For another tool's graph it is what sherpa-onnx's keys imply.
std::map<std::string, std::string> to_metadata(const FrontEnd& front_end);
bool has_front_end(const Metadata& metadata);
FrontEnd from_metadata(const Metadata& metadata, int64_t mels);

// audio [batch, samples] with lengths [batch], to [batch, frames, mels], zero past each length.
Frames log_mels(const Value& audio, const Value& lengths, const FrontEnd& front_end);
// The same as [batch, mels, frames], which every layout's encoder takes.
Frames encoder_input(const Value& audio, const Value& lengths, const FrontEnd& front_end);

}  // namespace voxport::conformer
