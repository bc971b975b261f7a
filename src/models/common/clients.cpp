#include "models/common/clients.h"

#include "models/speecht5/layouts.h"
#include "models/whisper/layouts.h"

namespace voxport {

std::vector<std::string_view> client_loaders(std::string_view family, std::string_view layout) {
  if (layout == speecht5::kOptimumLayout)
    return {"optimum.intel.OVModelForTextToSpeechSeq2Seq.from_pretrained({folder})"};
  // onnx-asr has no loader for wav2vec2, whose files only follow its names.
  if (layout.starts_with("onnx-asr") && family != "wav2vec2")
    return {"onnx_asr.load_model({model_type}, {folder}, quantization={quantization})"};
  if (!layout.starts_with("sherpa-onnx")) return {};
  if (family == "whisper") return {"sherpa_onnx.OfflineRecognizer.from_whisper({encoder}, {decoder}, {tokens.txt})"};
  if (family == "sensevoice") return {"sherpa_onnx.OfflineRecognizer.from_sense_voice({model}, {tokens.txt})"};
  if (family != "gigaam" && family != "parakeet" && family != "haas") return {};
  return {"sherpa_onnx.OfflineRecognizer.from_nemo_ctc({model}, {tokens.txt})",
          "sherpa_onnx.OfflineRecognizer.from_transducer({encoder}, {decoder}, {joiner}, {tokens.txt}, "
          "model_type=\"nemo_transducer\")"};
}

bool is_whole_model(std::string_view layout) { return layout != whisper::kWhisperCppLayout; }

}  // namespace voxport
