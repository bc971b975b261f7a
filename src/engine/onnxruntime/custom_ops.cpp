#include "engine/onnxruntime/custom_ops.h"

#include <atomic>
#include <exception>
#include <list>

#include "formats/onnx/model.h"
#include "formats/onnx/onnx.h"
#include "fusion/fusion.h"
#include "graph/ops.h"

namespace voxport::ort {
namespace {

// The pool's threads cannot throw, so the first exception is carried back to the caller.
struct ParallelJob {
  const kernels::Task* task;
  std::atomic_flag failed;
  std::exception_ptr error;

  static void run(void* self, size_t index) noexcept {
    auto* job = static_cast<ParallelJob*>(self);
    try {
      (*job->task)(static_cast<int64_t>(index));
    } catch (...) {
      if (!job->failed.test_and_set()) job->error = std::current_exception();
    }
  }
};

class CustomOpContext final : public fusion::KernelContext {
 public:
  CustomOpContext(const fusion::Schema& schema, OrtKernelContext* context)
      : KernelContext(schema),
        context_(context),
        input_count_(get<size_t>(api().KernelContext_GetInputCount, context)) {}

  void* output(const Sizes& sizes) const override {
    return get<void*>(api().GetTensorMutableData,
                      get<OrtValue*>(api().KernelContext_GetOutput, context_, 0, sizes.data(), sizes.size()));
  }

  kernels::ParallelFor threads() const override {
    return [context = context_](int64_t count, const kernels::Task& task) {
      if (count <= 1) return kernels::serial_for(count, task);
      ParallelJob job{&task};
      check(api().KernelContext_ParallelFor(context, ParallelJob::run, count, /*num_batch=*/0, &job));
      if (job.error) std::rethrow_exception(job.error);
    };
  }

 private:
  fusion::Argument input_at(size_t position) const override {
    if (position >= input_count_) return {};
    const auto* value = get<const OrtValue*>(api().KernelContext_GetInput, context_, position);
    if (value == nullptr) return {};
    ONNXTensorElementDataType type{};
    const int64_t* sizes = nullptr;
    const auto rank = get<size_t>(api().GetTensorElementTypeAndShapeDataReference, value, &type, &sizes);
    fusion::Argument argument{.dtype = find_onnx_dtype(type),
                              .data = get<const void*>(api().GetTensorData, value),
                              .sizes = {sizes, rank},
                              .count = 1};
    require(argument.dtype.has_value(), "an input has an element type (number {}) that is not supported",
            static_cast<int>(type));
    for (const int64_t size : argument.sizes) argument.count *= size;
    return argument;
  }

  OrtKernelContext* context_;
  size_t input_count_;
};

op::Foreign::Attribute read_attribute(const fusion::Schema::Attribute& attribute, const OrtKernelInfo* info) {
  using Type = fusion::Schema::Attribute::Type;
  if (attribute.type == Type::integer) return get<int64_t>(api().KernelInfoGetAttribute_int64, info, attribute.name);
  if (attribute.type == Type::real) return get<float>(api().KernelInfoGetAttribute_float, info, attribute.name);
  Sizes numbers(attribute.length);
  size_t count = numbers.size();
  check(api().KernelInfoGetAttributeArray_int64(info, attribute.name, numbers.data(), &count));
  numbers.resize(count);
  return numbers;
}

// Exceptions must not cross the C API.
template <class Action>
OrtStatus* status_of(const Action& action) noexcept {
  try {
    action();
    return nullptr;
  } catch (const std::exception& error) {
    return api().CreateStatus(ORT_FAIL, error.what());
  }
}

class CustomOp : public OrtCustomOp {
 public:
  CustomOp(const fusion::Operator& op, const fusion::Schema& schema) : OrtCustomOp{}, op_(op), schema_(schema) {
    version = ORT_API_VERSION;
    GetName = [](const OrtCustomOp* self) { return schema_of(self).name; };
    GetExecutionProviderType = [](const OrtCustomOp*) -> const char* { return nullptr; };
    GetInputTypeCount = [](const OrtCustomOp* self) { return schema_of(self).inputs.size(); };
    GetInputType = [](const OrtCustomOp* self, size_t index) { return type_of(schema_of(self).inputs[index].dtype); };
    GetInputCharacteristic = [](const OrtCustomOp* self, size_t index) {
      return schema_of(self).inputs[index].required ? INPUT_OUTPUT_REQUIRED : INPUT_OUTPUT_OPTIONAL;
    };
    GetInputMemoryType = [](const OrtCustomOp*, size_t) { return OrtMemTypeDefault; };
    GetOutputTypeCount = [](const OrtCustomOp*) -> size_t { return 1; };
    GetOutputType = [](const OrtCustomOp* self, size_t) { return type_of(schema_of(self).output); };
    GetOutputCharacteristic = [](const OrtCustomOp*, size_t) { return INPUT_OUTPUT_REQUIRED; };
    CreateKernelV2 = [](const OrtCustomOp* self, const OrtApi*, const OrtKernelInfo* info, void** node) {
      return status_of([&] { *node = static_cast<const CustomOp*>(self)->make_node(info).release(); });
    };
    KernelComputeV2 = [](void* node, OrtKernelContext* context) {
      return status_of([&] { static_cast<const Node*>(node)->run(context); });
    };
    KernelDestroy = [](void* node) { std::default_delete<Node>()(static_cast<Node*>(node)); };
  }

 private:
  struct Node {
    void run(OrtKernelContext* context) const { kernel(CustomOpContext(*schema, context)); }

    const fusion::Schema* schema;
    fusion::Kernel kernel;
  };

  static const fusion::Schema& schema_of(const OrtCustomOp* self) {
    return static_cast<const CustomOp*>(self)->schema_;
  }

  static ONNXTensorElementDataType type_of(std::optional<DType> dtype) {
    return dtype ? static_cast<ONNXTensorElementDataType>(onnx_type(*dtype)) : ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED;
  }

  std::unique_ptr<Node> make_node(const OrtKernelInfo* info) const {
    op::Foreign::Attributes values;
    for (const auto& attribute : schema_.attributes)
      values.emplace_back(attribute.name, read_attribute(attribute, info));
    return std::make_unique<Node>(Node{&schema_, op_.make_kernel(fusion::Attributes(schema_, std::move(values)))});
  }

  const fusion::Operator& op_;
  const fusion::Schema& schema_;
};

// Never released, like the environment: sessions refer to it and to its operators.
OrtCustomOpDomain* make_domain() {
  static auto* const custom_ops = new std::list<CustomOp>;
  auto* domain = get<OrtCustomOpDomain*>(api().CreateCustomOpDomain, fusion::kDomain);
  for (const fusion::Operator& op : fusion::operators()) {
    for (const fusion::Schema& schema : op.schemas)
      check(api().CustomOpDomain_Add(domain, &custom_ops->emplace_back(op, schema)));
  }
  return domain;
}

}  // namespace

void register_custom_ops(const OrtEnv* environment, OrtSessionOptions* options) {
  Graph graph("first");
  graph.output("y", relu(graph.input("x", DType::f32, {1})));
  const std::string onnx = onnx_bytes(graph);
  check(api().SetSessionGraphOptimizationLevel(options, ORT_DISABLE_ALL));
  add_custom_ops(options);
  make(api().ReleaseSession, api().CreateSessionFromArray, environment, onnx.data(), onnx.size(), options);
}

void add_custom_ops(OrtSessionOptions* options) {
  static OrtCustomOpDomain* const domain = make_domain();
  check(api().AddCustomOpDomain(options, domain));
}

}  // namespace voxport::ort
