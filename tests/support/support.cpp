#include "support/support.h"

#include <cmath>
#include <cstdlib>
#include <limits>
#include <random>
#include <thread>

#include "base/files/output.h"
#include "base/os/system.h"

namespace voxport {
namespace {

void assign_variable(const char* name, const std::optional<std::string>& value) {
  if (value) {
    setenv(name, value->c_str(), /*replace=*/1);
  } else {
    unsetenv(name);
  }
}

}  // namespace

fs::path source_path(const fs::path& relative) { return VOXPORT_SOURCE_DIR / relative; }

fs::path fixture(const std::string& name) {
  const std::optional<std::string> other = environment("VOXPORT_FIXTURES");
  if (other && fs::exists(fs::path(*other) / name)) return fs::path(*other) / name;
  return source_path("tests/fixtures") / name;
}

std::optional<fs::path> speech_folder() {
  const fs::path folder = source_path("../shared/speech");
  return fs::exists(folder) ? std::optional(folder) : std::nullopt;
}

std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  ADD_FAILURE() << "expected an error";
  return {};
}

bool eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  while (!condition() && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return condition();
}

Tensor random_tensor(const Sizes& sizes, unsigned seed, float deviation) {
  std::mt19937 generator(seed);
  std::normal_distribution<float> normal(0, deviation);
  Tensor tensor = Tensor::uninitialized(DType::f32, sizes);
  for (float& value : tensor.values<float>()) value = normal(generator);
  return tensor;
}

double relative_difference(const Tensor& actual, const Tensor& expected) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (actual.sizes() != expected.sizes()) {
    ADD_FAILURE() << "expected the shape " << to_string(expected.sizes()) << ", found " << to_string(actual.sizes());
    return kInfinity;
  }
  const Tensor left = actual.to(DType::f32);
  const Tensor right = expected.to(DType::f32);
  const float* found = left.values<float>().data();
  float difference = 0;
  float largest = std::numeric_limits<float>::min();
  for (const float wanted : right.values<float>()) {
    const float gap = std::fabs(*found++ - wanted);
    if (std::isnan(gap)) return kInfinity;
    difference = std::fmax(difference, gap);
    largest = std::fmax(largest, std::fabs(wanted));
  }
  return static_cast<double>(difference) / largest;
}

TemporaryFolder::TemporaryFolder()
    : path_(fs::temp_directory_path() / fmt("voxport-test-{:08x}", std::random_device()())) {
  fs::create_directory(path_);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

fs::path TemporaryFolder::write(const fs::path& name, std::string_view content) const {
  fs::create_directories((path_ / name).parent_path());
  OutputFile(path_ / name).write(content);
  return path_ / name;
}

ScopedVariable::ScopedVariable(const char* name, const std::optional<std::string>& value)
    : name_(name), before_(environment(name)) {
  assign_variable(name, value);
}

ScopedVariable::~ScopedVariable() { assign_variable(name_, before_); }

}  // namespace voxport
