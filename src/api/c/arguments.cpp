#include "api/c/arguments.h"

#include <algorithm>
#include <cstring>

namespace voxport::c {

size_t copy_known_fields(const void* given, void* known, size_t known_size, std::string_view name) {
  constexpr size_t kMostBytes = 4096;
  size_t size = 0;
  std::memcpy(&size, given, sizeof size);
  // Every struct has a field besides its size, and grows by whole words. The size of a pointer is a common slip.
  if (size <= sizeof size || size > kMostBytes || size % sizeof size != 0) {
    fail_usage("the size of the {} is {}; set it to the struct's sizeof, which is {} in release {}", name, size,
               known_size, voxport_version());
  }
  const std::string_view bytes(static_cast<const char*>(given), size);
  if (bytes.find_first_not_of('\0', known_size) != std::string_view::npos) {
    fail_usage("the {} sets a field that release {} of the library does not have", name, voxport_version());
  }
  std::memcpy(known, given, std::min(size, known_size));
  return size;
}

fs::path required_path(const char* path, std::string_view name) {
  if (*required(path, name) == '\0') fail_usage("the argument '{}' is empty", name);
  return path;
}

std::vector<std::string> list_of(const char* const* list) {
  std::vector<std::string> texts;
  for (; list != nullptr && *list != nullptr; ++list) texts.emplace_back(*list);
  return texts;
}

int within(int64_t value, int least, int most, std::string_view name) {
  if (value < least || value > most) fail_usage("{} is {}; it must be from {} to {}", name, value, least, most);
  return static_cast<int>(value);
}

int thread_count(int threads) { return within(threads, 0, 1024, "threads"); }

ModelRequest model_request(const voxport_model* given, std::string_view default_name) {
  const voxport_model model = read_struct(default_name.empty() ? required(given, "model") : given, "voxport_model");
  ModelRequest request{.name = text_of(model.name),
                       .base = text_of(model.base),
                       .revision = text_of(model.revision),
                       .hub = {.token = text_of(model.token),
                               .cache_dir = text_of(model.cache_dir),
                               .offline = model.offline != 0,
                               .force_download = model.force_download != 0},
                       .vocoder = text_of(model.vocoder)};
  if (request.name.empty()) request.name = default_name;
  return request;
}

RunOptions run_options(const voxport_run_options* given) {
  static_assert(static_cast<int>(Compilation::from_files) == VOXPORT_COMPILE_FROM_FILES &&
                static_cast<int>(Compilation::now) == VOXPORT_COMPILE_NOW &&
                static_cast<int>(Compilation::later) == VOXPORT_COMPILE_LATER);
  const voxport_run_options run = read_struct(given, "voxport_run_options");
  const int compilation = within(run.compilation, VOXPORT_COMPILE_FROM_FILES, VOXPORT_COMPILE_LATER, "compilation");
  RunOptions options{.engine = {.name = text_of(run.engine),
                                .threads = thread_count(run.threads),
                                .properties = parse_engine_options(list_of(run.engine_options)),
                                .compilation = static_cast<Compilation>(compilation),
                                .group_size = unless_zero(run.group_size)},
                     .workers = within(run.workers, 0, 256, "workers")};
  if (!text_of(run.precision).empty()) options.precision = parse_precision(run.precision);
  if (!text_of(run.device).empty()) options.engine.device = run.device;
  return options;
}

}  // namespace voxport::c
