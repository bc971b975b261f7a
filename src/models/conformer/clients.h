// The layouts that every Conformer family has for other runtimes, and how those runtimes open them.
#pragma once

#include "models/family.h"

namespace voxport::conformer {

inline LayoutEntry for_sherpa_onnx(std::string_view name = "sherpa-onnx") {
  return {.format = "onnx",
          .name = name,
          .python = {"sherpa_onnx.OfflineRecognizer.from_nemo_ctc({model}, {tokens.txt})",
                     "sherpa_onnx.OfflineRecognizer.from_transducer({encoder}, {decoder}, {joiner}, {tokens.txt}, "
                     "model_type=\"nemo_transducer\")"}};
}

inline LayoutEntry for_onnx_asr(std::string_view name = "onnx-asr") {
  return {.format = "onnx",
          .name = name,
          .python = {"onnx_asr.load_model({model_type}, {folder}, quantization={quantization})"}};
}

}  // namespace voxport::conformer
