// A bundle's graphs beside tensors that the model's makers' own code gave, from a file of NumPy arrays.
#pragma once

#include "bundle/bundle.h"
#include "checkpoint/tensors/stored_tensor.h"
#include "convert/verify/verification.h"

namespace voxport {

// An array is named after an input or an output, as "PORT" or "GRAPH/PORT". Each graph that has all its inputs and an
// output there is run, and its results go into `variant`. Throws if there is no such graph, or for a wrong shape.
void compare_with_expected(const fs::path& file, const StoredTensors& arrays, const Bundle& bundle,
                           VariantResult& variant, Verification& verification);

}  // namespace voxport
