#include "engine/onnxruntime/custom_ops_glue.h"

#include <algorithm>
#include <atomic>
#include <exception>

namespace voxport::ort {
namespace {

// The pool's threads cannot throw, so the first exception is carried back to the caller.
struct Job {
  const kernels::Task* task;
  std::atomic_flag failed;
  std::exception_ptr error;

  static void run(void* self, size_t index) noexcept {
    auto* job = static_cast<Job*>(self);
    try {
      (*job->task)(static_cast<int64_t>(index));
    } catch (...) {
      if (!job->failed.test_and_set()) job->error = std::current_exception();
    }
  }
};

}  // namespace

int64_t Attributes::integer(const char* name, int64_t least, int64_t most) const {
  const auto value = get<int64_t>(api().KernelInfoGetAttribute_int64, info_, name);
  require(value >= least && value <= most, "expected {} to be from {} to {}, found {}", name, least, most, value);
  return value;
}

Sizes Attributes::integers(const char* name, size_t count) const {
  Sizes values(count);
  check(api().KernelInfoGetAttributeArray_int64(info_, name, values.data(), &count));
  const auto in_range = [](int64_t value) { return value >= 0 && value <= INT32_MAX; };
  require(count == values.size() && std::ranges::all_of(values, in_range), "expected {} to be {} sizes", name,
          values.size());
  return values;
}

Argument Call::input(size_t index) const {
  if (index >= get<size_t>(api().KernelContext_GetInputCount, context_)) return {};
  const auto* value = get<const OrtValue*>(api().KernelContext_GetInput, context_, index);
  if (value == nullptr) return {};
  Argument argument{.data = get<const void*>(api().GetTensorData, value), .count = 1};
  const int64_t* sizes = nullptr;
  const auto rank = get<size_t>(api().GetTensorElementTypeAndShapeDataReference, value, &argument.type, &sizes);
  argument.sizes = {sizes, rank};
  for (const int64_t size : argument.sizes) argument.count *= size;
  return argument;
}

void* Call::output(const Sizes& sizes) const {
  return get<void*>(api().GetTensorMutableData,
                    get<OrtValue*>(api().KernelContext_GetOutput, context_, 0, sizes.data(), sizes.size()));
}

kernels::ParallelFor Call::threads() const {
  return [context = context_](int64_t count, const kernels::Task& task) {
    if (count <= 1) return kernels::serial_for(count, task);
    Job job{&task};
    check(api().KernelContext_ParallelFor(context, Job::run, count, /*num_batch=*/0, &job));
    if (job.error) std::rethrow_exception(job.error);
  };
}

Operator::Operator(Signature signature) : OrtCustomOp{}, signature_(std::move(signature)) {
  version = ORT_API_VERSION;
  GetName = [](const OrtCustomOp* op) { return signature_of(op).name; };
  GetExecutionProviderType = [](const OrtCustomOp*) -> const char* { return nullptr; };
  GetInputTypeCount = [](const OrtCustomOp* op) { return signature_of(op).inputs.size(); };
  GetInputType = [](const OrtCustomOp* op, size_t index) { return signature_of(op).inputs[index]; };
  GetInputCharacteristic = [](const OrtCustomOp* op, size_t index) {
    return index < signature_of(op).required_inputs ? INPUT_OUTPUT_REQUIRED : INPUT_OUTPUT_OPTIONAL;
  };
  GetInputMemoryType = [](const OrtCustomOp*, size_t) { return OrtMemTypeDefault; };
  GetOutputTypeCount = [](const OrtCustomOp*) -> size_t { return 1; };
  GetOutputType = [](const OrtCustomOp* op, size_t) { return signature_of(op).output; };
  GetOutputCharacteristic = [](const OrtCustomOp*, size_t) { return INPUT_OUTPUT_REQUIRED; };
}

}  // namespace voxport::ort
