#include "cli/file_plan.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "base/output.h"

namespace voxport {
namespace {

bool is_of_kind(const fs::path& file, const InputKind& kind) {
  const std::vector<std::string_view> extensions = split(kind.extensions, ' ');
  return std::ranges::find(extensions, ascii_lower(file.extension().string())) != extensions.end();
}

std::vector<fs::path> files_below(const fs::path& folder, const InputKind& kind) {
  std::vector<fs::path> files;
  fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied);
  for (; entry != fs::recursive_directory_iterator(); ++entry) {
    std::error_code unreadable;
    // Hidden entries include the "._talk.wav" that macOS leaves on other file systems.
    if (entry->path().filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (is_of_kind(entry->path(), kind) && !entry->is_directory(unreadable)) {
      files.push_back(entry->path());
    }
  }
  require(!files.empty(), "found no {} in this folder", kind.name);
  std::ranges::sort(files);
  return files;
}

// Each `output` is, for now, the input's name within the output folder.
void add_input(const fs::path& input, const InputKind& kind, std::vector<PlannedFile>& files) {
  if (input == kStandardStream) return files.push_back({.input = input, .output = "stdin"});
  std::error_code error;
  const fs::file_status status = fs::status(input, error);
  require(!error, "{}", error.message());
  if (!fs::is_directory(status)) return files.push_back({.input = input, .output = input.filename()});
  for (const fs::path& file : files_below(input, kind)) {
    files.push_back({.input = file, .output = file.lexically_relative(input)});
  }
}

// talk.wav gives talk.srt; beside a talk.mp3, talk.wav.srt; after another talk.wav, talk.wav.2.srt. Letter case makes
// no difference, as it makes none to the file systems of macOS.
void name_outputs(std::vector<PlannedFile>& files, const fs::path& folder, std::string_view extension) {
  const auto stem_of = [](fs::path name) { return name.replace_extension().string(); };
  std::map<std::string, int> uses;
  for (const PlannedFile& file : files) ++uses[ascii_lower(stem_of(file.output))];
  std::set<std::string> taken;
  for (PlannedFile& file : files) {
    const std::string stem = uses[ascii_lower(stem_of(file.output))] == 1 ? stem_of(file.output) : file.output.string();
    std::string name = stem;
    for (int number = 2; !taken.insert(ascii_lower(name)).second; ++number) name = fmt("{}.{}", stem, number);
    file.output = folder / fmt("{}.{}", name, extension);
  }
}

void refuse_to_overwrite_inputs(const std::vector<PlannedFile>& files) {
  std::error_code unresolved;
  std::set<fs::path> inputs;
  for (const PlannedFile& file : files) inputs.insert(fs::canonical(file.input, unresolved));
  for (const PlannedFile& file : files) {
    if (fs::is_regular_file(file.output, unresolved) && inputs.contains(fs::canonical(file.output))) {
      fail_usage("the output {} is also an input; choose another -o", file.output);
    }
  }
}

}  // namespace

bool writes_to_folder(std::span<const std::string> inputs, const std::string& output) {
  if (output.empty() || output == kStandardStream) return false;
  std::error_code unreadable;
  return inputs.size() != 1 || fs::is_directory(inputs[0], unreadable) || output.ends_with('/') ||
         fs::is_directory(output, unreadable);
}

FilePlan plan_files(std::span<const std::string> inputs, const std::string& output, std::string_view extension,
                    const InputKind& kind) {
  if (std::ranges::count(inputs, kStandardStream) > 1) fail_usage("standard input can be read only once");
  FilePlan plan;
  for (const std::string& input : inputs) {
    try {
      add_input(input, kind, plan.files);
    } catch (const std::runtime_error& error) {
      plan.errors.push_back(fmt("cannot read {}: {}", input, error.what()));
    }
  }
  if (writes_to_folder(inputs, output)) {
    require_writable_folder(output);
    name_outputs(plan.files, output, extension);
  } else {
    const fs::path file = output == kStandardStream ? "" : output;
    if (!file.empty() && !fs::is_other(file))
      require_writable_folder(fs::weakly_canonical(fs::absolute(file)).parent_path());
    for (PlannedFile& planned : plan.files) planned.output = file;
  }
  refuse_to_overwrite_inputs(plan.files);
  return plan;
}

}  // namespace voxport
