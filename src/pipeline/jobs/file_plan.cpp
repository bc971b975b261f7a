#include "pipeline/jobs/file_plan.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "base/files/output.h"
#include "base/os/standard_streams.h"
#include "base/utf8.h"
#include "pipeline/jobs/recording_list.h"
#include "text/unicode/characters.h"

namespace voxport {
namespace {

// Equal for names that macOS takes for one file: those that differ in letter case, or in how accents are encoded.
std::string caseless(const std::string& name) {
  if (repair_utf8(name) != name) return ascii_lower(name);
  std::u32string characters = to_code_points(composed(name));
  std::ranges::transform(characters, characters.begin(), to_lower);
  return to_utf8(characters);
}

// talk.wav gives talk.srt; beside a talk.mp3, talk.wav.srt; after another talk.wav, talk.wav.2.srt.
void name_outputs(std::vector<PlannedFile>& files, const fs::path& folder, std::string_view extension,
                  const Monitor& monitor) {
  const auto stem_of = [](fs::path name) { return name.replace_extension().string(); };
  std::map<std::string, int> uses;
  for (const PlannedFile& file : files) ++uses[caseless(stem_of(file.output))];
  std::set<std::string> taken;
  std::map<std::string, int64_t> last_numbers;
  for (PlannedFile& file : files) {
    monitor.throw_if_cancelled();
    const std::string stem = uses[caseless(stem_of(file.output))] == 1 ? stem_of(file.output) : file.output.string();
    std::string name = stem;
    int64_t& number = last_numbers.try_emplace(caseless(stem), 1).first->second;
    while (!taken.insert(caseless(name)).second) name = fmt("{}.{}", stem, ++number);
    file.output = folder / fmt("{}.{}", name, extension);
  }
}

fs::path full_path(const fs::path& file) { return fs::absolute(file).lexically_normal(); }

fs::path common_folder(const std::vector<ManifestItem>& items) {
  fs::path folder = full_path(items[0].file).parent_path();
  for (const ManifestItem& item : items) {
    const fs::path file = full_path(item.file);
    while (!is_within(file, folder)) folder = folder.parent_path();
  }
  return folder;
}

}  // namespace

void FilePlan::add(const std::string& input, const InputKind& kind) {
  if (input == kStandardStream) return files.push_back({.input = input, .output = "stdin"});
  const auto cannot_read = [&](const fs::path& name, std::string_view reason) {
    unreadable.push_back({name.string(), fmt("cannot read {}: {}", name, reason)});
  };
  std::error_code error;
  const fs::file_status status = fs::status(input, error);
  if (error) return cannot_read(input, error.message());
  if (!fs::is_directory(status)) return files.push_back({.input = input, .output = fs::path(input).filename()});
  try {
    const FolderListing listing = list_folder(input, kind, *monitor);
    for (const fs::path& file : listing.files)
      files.push_back({.input = file, .output = file.lexically_relative(input)});
    for (const auto& [subfolder, reason] : listing.unreadable) cannot_read(subfolder, reason);
  } catch (const std::runtime_error& failure) {
    monitor->throw_if_cancelled();
    cannot_read(input, failure.what());
  }
}

void FilePlan::add_list(const std::string& list) {
  side_inputs.emplace_back(list);
  std::vector<ManifestItem> items = with_context(fmt("cannot read the list {}", list), [&] {
    return parse_recording_list(read_text_input(list), fs::path(list).parent_path(), *monitor);
  });
  require(!items.empty(), "the list {} names no recording", list);
  const fs::path folder = common_folder(items);
  for (ManifestItem& item : items) {
    monitor->throw_if_cancelled();
    const fs::path name = full_path(item.file).lexically_relative(folder);
    if (item.file == kStandardStream) item.file = "./-";
    files.push_back({item.file, name, item.range, item.language});
  }
}

void FilePlan::write_into_folder(const fs::path& folder, std::string_view extension) {
  require_writable_folder(folder);
  name_outputs(files, folder, extension, *monitor);
}

void FilePlan::write_to_file(const std::string& output) {
  const fs::path file = output == kStandardStream ? "" : output;
  if (!file.empty() && !fs::is_other(file))
    require_writable_folder(fs::weakly_canonical(fs::absolute(file)).parent_path());
  for (PlannedFile& planned : files) planned.output = file;
}

void FilePlan::protect_inputs(std::span<const fs::path> outputs) const {
  std::error_code unresolved;
  std::set<fs::path> inputs;
  for (const PlannedFile& file : files) {
    monitor->throw_if_cancelled();
    inputs.insert(fs::canonical(file.input, unresolved));
  }
  for (const fs::path& file : side_inputs) inputs.insert(fs::canonical(file, unresolved));
  for (const fs::path& output : outputs) {
    monitor->throw_if_cancelled();
    if (fs::is_regular_file(output, unresolved) && inputs.contains(fs::canonical(output))) {
      fail_usage("the output {} is also an input; choose another `output`", output);
    }
  }
}

std::string read_text_input(const std::string& input, size_t max_bytes) {
  const Descriptor source = input == kStandardStream ? standard_input() : Descriptor::open(input);
  return decode_text(source.read_all(max_bytes));
}

bool writes_to_folder(const std::string& output, bool many, bool names_a_format) {
  if (output.empty() || output == kStandardStream) return false;
  std::error_code unreadable;
  if (output.ends_with('/') || fs::is_directory(output, unreadable)) return true;
  if (many && names_a_format) {
    fail_usage(
        "each input gets a file of its own, and {} looks like a single one; give a folder as `output`, and the format "
        "as `format`",
        output);
  }
  return many;
}

}  // namespace voxport
