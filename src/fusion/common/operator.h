// A tuned operator: its schema, the rule that chooses it, and the call into its kernel.
#pragma once

#include <functional>

#include "fusion/common/kernel_context.h"
#include "fusion/common/schema.h"

namespace voxport::fusion {

struct FusionOptions {
  // Quantizes convolutions and attention even in a graph that has no int8 linear layer.
  bool int8 = false;
  // Gives four bits to the int8 linear layers that tolerate them.
  bool int4 = false;
};

class Fuser;

// Gives what replaces `value`, whose inputs are fused already, or no value to leave it to the later rules.
using Rule = Value (*)(const Value& value, Fuser& fuser);

// The second pass has the operators for what no layer absorbed, such as a norm with two readers.
enum class Pass : uint8_t { layers, leftovers };

// Runs one node, on several threads at once if need be. It checks every size that it is given: a file can say
// anything, and the functions of kernels/ trust their callers.
using Kernel = std::function<void(const KernelContext& context)>;

struct Operator {
  // One for each type of result.
  std::vector<Schema> schemas;
  Rule rule;  // Null for one that a layout or another rule asks for by name.
  Kernel (*make_kernel)(const Attributes& attributes);
  Pass pass = Pass::layers;
};

// For a class that is built from Attributes and called with a KernelContext.
template <class KernelClass>
Kernel kernel_of(const Attributes& attributes) {
  return KernelClass(attributes);
}

}  // namespace voxport::fusion
