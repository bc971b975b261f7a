// The pass that shrinks the weights of an IR model, whether it was just translated or read from any tool's files.
#pragma once

#include "formats/openvino/ir.h"

namespace voxport {

// Notes on the layer of `result` the lowest precision that its weights tolerate. A layer without the note is taken
// for an ordinary one of its kind.
void declare_tolerance(Ir::Port result, Precision lowest);

// Stores each float weight at `precision`, or at the lowest that all its readers tolerate, behind the operations that
// OpenVINO recognises as decompression. As in `quantize`, convolutions shrink only when fp16 is asked for.
void compress(Ir& ir, Precision precision, int64_t group_size);

// The lowest at which any weight is stored.
Precision stored_precision(const Ir& ir);

}  // namespace voxport
