#include "pipeline/jobs/output_log.h"

#include <algorithm>
#include <chrono>

#include "base/bytes.h"
#include "base/files/output.h"
#include "base/hash.h"

namespace voxport {
namespace {

// A line is: the version, the digest of the output's name, the time in microseconds, the stage, and the digests of the
// content and the recipe. One that is cut short or of another version is passed over.
constexpr std::string_view kVersion = "2";

std::string_view name_of(OutputLog::Stage stage) { return stage == OutputLog::Stage::done ? "done" : "begun"; }

}  // namespace

std::string log_digest(std::string_view text) { return Hasher().add(text).finish().substr(0, kLogDigestLength); }

std::vector<fs::path> output_logs_in(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, absent)) {
    if (entry.path().filename().string().starts_with(kOutputLogName)) files.push_back(entry.path());
  }
  return files;
}

const OutputLog::Write* OutputLog::History::find(std::string_view content) const {
  const auto found = std::ranges::find(begun.rbegin(), begun.rend(), content, &Write::content);
  if (found != begun.rend()) return &*found;
  return done && done->content == content ? &*done : nullptr;
}

OutputLog::OutputLog(const fs::path& folder, std::string_view shard)
    : file_(folder / fmt("{}{}{}", kOutputLogName, shard.empty() ? "" : ".", shard)) {
  read_other_shards();
}

void OutputLog::read_other_shards() {
  for (const fs::path& file : output_logs_in(file_.parent_path())) {
    if (file == file_) continue;
    const Bytes text = Bytes::map(file);
    for (const std::string_view line : split(text.view(), '\n')) read_line(line);
  }
}

// Other processes may add to the file, and a user may delete it.
void OutputLog::read_new_lines() {
  const Bytes bytes = fs::exists(file_) ? Bytes::map(file_) : Bytes();
  const std::string_view text = bytes.view().substr(0, bytes.view().rfind('\n') + 1);
  if (text.size() < read_ || !text.substr(0, read_).ends_with(last_bytes_)) {
    histories_.clear();
    read_ = 0;
    read_other_shards();
  }
  for (const std::string_view line : split(text.substr(read_), '\n')) read_line(line);
  read_ = text.size();
  last_bytes_ = text.substr(read_ - std::min(read_, 4 * kLogDigestLength));
}

void OutputLog::read_line(std::string_view line) {
  const std::vector<std::string_view> fields = split(trim(line), ' ');
  if (fields.size() != 6 || fields[0] != kVersion || fields[5].size() != kLogDigestLength) return;
  const Write write{std::string(fields[4]), std::string(fields[5]), parse_integer(fields[2]).value_or(-1)};
  History& history = histories_[std::string(fields[1])];
  if (write.time < 0 || write.time == INT64_MAX || (history.done && history.done->time > write.time)) return;
  if (fields[3] == name_of(Stage::begun)) history.begun.push_back(write);
  if (fields[3] != name_of(Stage::done)) return;
  history.done = write;
  std::erase_if(history.begun, [&](const Write& each) { return each.time <= write.time; });
}

OutputLog::History OutputLog::history_of(const fs::path& name) {
  read_new_lines();
  const auto found = histories_.find(log_digest(name.string()));
  return found == histories_.end() ? History() : found->second;
}

void OutputLog::add(const fs::path& name, Stage stage, const std::string& content, const std::string& recipe) {
  const History history = history_of(name);
  // The clocks of several machines need not agree.
  int64_t time = std::chrono::system_clock::now().time_since_epoch() / std::chrono::microseconds(1);
  if (history.done) time = std::max(time, history.done->time + 1);
  for (const Write& write : history.begun) time = std::max(time, write.time + 1);

  OutputFile log(file_, OutputFile::Mode::append);
  // A run may have been killed within a line.
  log.write(fmt("{}{} {} {} {} {} {}\n", log.size() > read_ ? "\n" : "", kVersion, log_digest(name.string()), time,
                name_of(stage), content, recipe));
}

}  // namespace voxport
