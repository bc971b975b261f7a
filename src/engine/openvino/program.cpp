#include "engine/openvino/program.h"

#include <algorithm>

#include "engine/openvino/compiled_cache.h"

namespace voxport::openvino {
namespace {

// With static shapes, each holds the weights again.
constexpr size_t kMostVariants = 4;
constexpr const char* kCacheProperty = "CACHE_DIR";

bool is_static(const Signature& signature) {
  return std::ranges::none_of(signature.inputs,
                              [](const Port& port) { return std::ranges::count(port.sizes, -1) > 0; });
}

}  // namespace

struct Program::Variant {
  std::vector<Sizes> input_sizes;
  std::unique_ptr<Compiled> compiled;
  std::mutex mutex;
  std::vector<std::unique_ptr<Request>> idle;
  bool has_request = false;
};

Program::Program(std::shared_ptr<Runtime> runtime, Source source, Target target, Compilation compilation)
    : runtime_(std::move(runtime)), source_(std::move(source)), target_(std::move(target)) {
  if (compilation == Compilation::from_files && !target_.static_shapes) {
    signature_ = variant({})->compiled->signature();
    return;
  }
  model_ = plainly([&] { return read(); });
  signature_ = model_->signature();
  if (is_static(signature_)) target_.static_shapes = false;
  if (compilation != Compilation::later) compile();
}

std::unique_ptr<Model> Program::read() const {
  return source_.content.size() > 0 ? runtime_->read(source_.content.view(), source_.weights)
                                    : runtime_->read(source_.file);
}

std::unique_ptr<Compiled> Program::compile_for(const std::vector<Sizes>& input_sizes) const {
  const auto compile_with = [&](const Properties& properties) {
    if (model_) return model_->compile(target_.device, properties, input_sizes);
    if (source_.content.size() > 0) return read()->compile(target_.device, properties, input_sizes);
    return runtime_->compile(source_.file, target_.device, properties);
  };
  if (target_.properties.contains(kCacheProperty) || !fs::exists(source_.file)) return compile_with(target_.properties);

  std::string settings = fmt("{} {} {}", target_.device, source_.recipe, model_ != nullptr);
  for (const auto& [key, value] : target_.properties) settings += fmt(" {}={}", key, value);
  for (const Sizes& sizes : input_sizes) settings += to_string(sizes);
  std::unique_ptr<Compiled> compiled;
  with_compiled_cache(source_.file, settings, [&](const fs::path& folder) {
    Properties properties = target_.properties;
    properties[kCacheProperty] = folder.string();
    compiled = compile_with(properties);
  });
  return compiled;
}

std::shared_ptr<Program::Variant> Program::variant(const std::vector<Sizes>& input_sizes) {
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find(variants_, input_sizes, &Variant::input_sizes);
  if (found != variants_.end()) {
    variants_.splice(variants_.begin(), variants_, found);
    return variants_.front();
  }
  if (variants_.size() == kMostVariants) variants_.pop_back();
  return variants_.emplace_front(
      std::make_shared<Variant>(input_sizes, plainly([&] { return compile_for(input_sizes); })));
}

void Program::compile() {
  if (!target_.static_shapes) variant({});
}

void Program::release() {
  const std::scoped_lock lock(mutex_);
  variants_.clear();
}

std::shared_ptr<Request> Program::request(const std::vector<Tensor>& inputs) {
  std::vector<Sizes> input_sizes;
  for (size_t i = 0; target_.static_shapes && i < inputs.size(); ++i) input_sizes.push_back(inputs[i].sizes());
  const std::shared_ptr<Variant> owner = variant(input_sizes);
  const std::scoped_lock lock(owner->mutex);
  if (owner->idle.empty()) {
    const bool needs_another = target_.exclusive && owner->has_request;
    owner->idle.push_back(
        plainly([&] { return needs_another ? compile_for(input_sizes)->request() : owner->compiled->request(); }));
    owner->has_request = true;
  }
  std::unique_ptr<Request> taken = std::move(owner->idle.back());
  owner->idle.pop_back();
  return {taken.release(), [owner](Request* request) {
            const std::scoped_lock returning(owner->mutex);
            owner->idle.emplace_back(request);
          }};
}

void rethrow_plainly() {
  try {
    throw;
  } catch (const Error&) {
    throw;
  } catch (const std::exception& error) {
    std::vector<std::string_view> lines = split(error.what(), '\n');
    std::ranges::transform(lines, lines.begin(), trim);
    std::erase_if(lines, [](std::string_view line) {
      return line.empty() ||
             ((line.starts_with("Exception from ") || line.starts_with("Check '")) && line.ends_with(':'));
    });
    fail("OpenVINO: {}", lines.empty() ? std::string(trim(error.what())) : join(lines, " "));
  }
}

}  // namespace voxport::openvino
