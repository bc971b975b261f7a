#include "pipeline/jobs/output_record.h"

#include "base/bytes.h"
#include "base/files/in_pieces.h"
#include "base/hash.h"

namespace voxport {
namespace {

using Stage = OutputLog::Stage;

// None if there is no such file. Empty for what has no content of its own, such as a folder or a broken link.
std::optional<std::string> content_digest(const fs::path& file, const Monitor& monitor) {
  if (!fs::exists(fs::symlink_status(file))) return std::nullopt;
  if (!fs::is_regular_file(file)) return "";
  Hasher hasher;
  read_in_pieces(Bytes::map(file), monitor, [&](std::string_view piece) { hasher.add(piece); });
  return hasher.finish().substr(0, kLogDigestLength);
}

OutputState state_of(const std::optional<std::string>& content, const OutputLog::History& history,
                     std::string_view recipe) {
  if (!content) return OutputState::absent;
  if (const OutputLog::Write* write = history.find(*content))
    return write->recipe == log_digest(recipe) ? OutputState::finished : OutputState::outdated;
  if (*content == log_digest("")) return OutputState::absent;
  if (content->empty() || !history.done) return OutputState::foreign;
  return history.done->recipe == log_digest(recipe) ? OutputState::edited : OutputState::edited_outdated;
}

}  // namespace

OutputRecord& OutputRecord::of_this_process() {
  static OutputRecord record;
  return record;
}

OutputLog& OutputRecord::log_for(const fs::path& file) {
  const fs::path folder = fs::weakly_canonical(fs::absolute(file).parent_path());
  return logs_.try_emplace(folder, folder, shard_).first->second;
}

OutputLog::History OutputRecord::history_of(const fs::path& file) {
  const std::scoped_lock lock(mutex_);
  return log_for(file).history_of(file.filename());
}

void OutputRecord::add(const fs::path& file, Stage stage, const std::string& content, std::string_view recipe) {
  const std::scoped_lock lock(mutex_);
  log_for(file).add(file.filename(), stage, content, log_digest(recipe));
}

OutputState OutputRecord::examine(const fs::path& file, std::string_view recipe, const Monitor& monitor,
                                  const FindVersion1& find_version1) {
  const std::optional<std::string> content = content_digest(file, monitor);
  if (!content) return OutputState::absent;
  const OutputLog::History history = history_of(file);
  const OutputState state = state_of(content, history, recipe);
  if (history.done || history.find(*content) != nullptr || content->empty() || !find_version1) return state;

  // After the content was read, so that what it proves holds for that content.
  const std::optional<Version1Entry> entry = find_version1();
  if (!entry) return state;
  if (entry->content == Version1Entry::Content::unchanged) {
    add(file, Stage::done, *content, entry->same_recipe ? recipe : "of version 1");
    return entry->same_recipe ? OutputState::finished : OutputState::outdated;
  }
  const bool is_changed = entry->content == Version1Entry::Content::changed;
  if (state == OutputState::absent && (is_changed || !entry->same_recipe)) return state;
  if (!entry->same_recipe) return OutputState::edited_outdated;
  return is_changed ? OutputState::edited : OutputState::finished;
}

void OutputRecord::commit(StagedFile& staged, const fs::path& file, std::string_view recipe, bool overwrite,
                          Monitor& monitor) {
  staged.output().finish();
  const std::string content = content_digest(staged.path(), monitor).value_or("");
  const OutputLog::History history = history_of(file);
  // All that waits for the disk comes before the look at the file, which is followed by the renaming at once.
  add(file, Stage::begun, content, recipe);
  const std::optional<std::string> present = overwrite ? std::nullopt : content_digest(file, monitor);
  const OutputState state = state_of(present, history, recipe);
  const bool is_edit = state == OutputState::edited || state == OutputState::edited_outdated;
  if (present == content || (!is_edit && state != OutputState::foreign)) {
    staged.commit();
  } else if (is_edit && history.done->content == content) {
    note_edit(file, monitor);
  } else {
    fail_to_replace(file, state);
  }
  add(file, Stage::done, content, recipe);
}

void OutputRecord::write(const fs::path& file, std::string_view content, std::string_view recipe, bool overwrite,
                         Monitor& monitor) {
  StagedFile staged(file);
  staged.output().write(content);
  commit(staged, file, recipe, overwrite, monitor);
}

void note_edit(const fs::path& file, Monitor& monitor) { monitor.note(fmt("Kept {}, which was edited.", file)); }

void fail_to_replace(const fs::path& file, OutputState state) {
  require(!fs::is_directory(file), "cannot write {}: it is a folder", file);
  fail("kept {}: {}; move it away, or give `overwrite` to replace it", file,
       state == OutputState::foreign ? "voxport did not write it, or cannot tell that it is unchanged"
                                     : "it was edited, and its input or the options have changed since");
}

}  // namespace voxport
