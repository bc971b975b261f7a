// A Conformer checkpoint as a Model. A family supplies its settings and what is particular to its makers.
#pragma once

#include "models/conformer/layouts.h"

namespace voxport::conformer {

struct Release {
  std::string license;
  std::string credit;
  // For sherpa-onnx, beside the sizes. Its `url` must not hold "tdt".
  std::map<std::string, std::string> metadata;
  // Each family has other file names and signatures there.
  std::function<Layout(const Network&)> onnx_asr_layout;
};

// Its layouts are the tuned one, "sherpa-onnx", "onnx-asr" and the fixed window. Those take a hybrid's transducer, and
// with "-ctc" after their names its CTC head.
std::unique_ptr<Model> make_model(const Checkpoint& checkpoint, Settings settings, Release release);

}  // namespace voxport::conformer
