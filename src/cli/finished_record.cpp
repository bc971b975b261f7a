#include "cli/finished_record.h"

#include <chrono>

#include "base/bytes.h"
#include "base/hash.h"

namespace voxport {
namespace {

constexpr std::string_view kName = ".voxport-finished";
// A line is: the version, the output's key, the time in microseconds, its size, and its recipe. Of an output's lines
// the latest counts. One that is cut short or of another version is passed over, which only costs the work again.
constexpr std::string_view kVersion = "1";
constexpr size_t kDigestLength = 32;

std::string digest(std::string_view text) { return Hasher().add(text).finish().substr(0, kDigestLength); }

}  // namespace

FinishedRecord::FinishedRecord(fs::path folder, std::string_view shard)
    : folder_(std::move(folder)), file_(folder_ / fmt("{}{}{}", kName, shard.empty() ? "" : ".", shard)) {
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_, absent)) {
    if (entry.path().filename().string().starts_with(kName)) load(entry.path());
  }
}

void FinishedRecord::load(const fs::path& file) {
  const Bytes content = Bytes::map(file);
  for (const std::string_view line : split(content.view(), '\n')) {
    const std::vector<std::string_view> fields = split(trim(line), ' ');
    if (fields.size() != 5 || fields[0] != kVersion || fields[4].size() != kDigestLength) continue;
    const int64_t time = parse_integer(fields[2]).value_or(-1);
    Entry& entry = entries_[std::string(fields[1])];
    if (time >= entry.time) entry = {time, parse_integer(fields[3]).value_or(0), std::string(fields[4])};
  }
}

std::string FinishedRecord::key_of(const fs::path& output) const {
  return digest(output.lexically_relative(folder_).generic_string());
}

bool FinishedRecord::has(const fs::path& output, std::string_view recipe) const {
  const auto found = entries_.find(key_of(output));
  if (found == entries_.end() || found->second.recipe != digest(recipe)) return false;
  std::error_code absent;
  const uintmax_t bytes = fs::file_size(output, absent);
  return !absent && (bytes > 0 || found->second.bytes == 0);
}

void FinishedRecord::write(const fs::path& output, std::string_view content, std::string_view recipe) {
  const std::string key = key_of(output);
  // Else a kill just after the write would leave the new content under the old recipe.
  if (entries_.contains(key)) append(key, 0, digest(""));
  write_file(output, content);
  append(key, std::ssize(content), digest(recipe));
}

void FinishedRecord::append(const std::string& key, int64_t bytes, const std::string& recipe) {
  if (!log_) {
    log_.emplace(file_, OutputFile::Mode::append);
    // The last run may have been killed within a line.
    if (log_->size() > 0) log_->write("\n");
  }
  const auto now = std::chrono::system_clock::now().time_since_epoch() / std::chrono::microseconds(1);
  Entry& entry = entries_[key];
  // The clocks of several machines need not agree.
  entry = {std::max<int64_t>(now, entry.time + 1), bytes, recipe};
  log_->write(fmt("{} {} {} {} {}\n", kVersion, key, entry.time, bytes, recipe));
}

}  // namespace voxport
