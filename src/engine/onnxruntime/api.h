// ONNX Runtime's C API, opened at run time: converting does not need it, and users may bring another build.
#pragma once

#include <onnxruntime_c_api.h>

#include <memory>

namespace voxport::ort {

// From VOXPORT_ONNXRUNTIME, else the library in lib/voxport, else the system's.
const OrtApi& api();

// Throws the error in `status`, if there is one.
void check(OrtStatus* status);

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

// Calls a function whose last parameter receives its result.
template <class Result, class Function, class... Args>
Result get(Function function, Args... arguments) {
  Result result{};
  check(function(arguments..., &result));
  return result;
}

// The same for a result that `release` frees.
template <class T, class Function, class... Args>
Owned<T> make(void (*release)(T*), Function function, Args... arguments) {
  return {get<T*>(function, arguments...), release};
}

}  // namespace voxport::ort
