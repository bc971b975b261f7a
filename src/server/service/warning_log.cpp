#include "server/service/warning_log.h"

#include <algorithm>
#include <random>

#include "base/format.h"

namespace voxport {

std::string new_request_id() {
  std::random_device random;
  return fmt("req_{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
}

void WarningLog::keep(std::string id, std::vector<std::string> warnings) {
  Answer answer{std::move(id), std::move(warnings)};
  for (const std::string& warning : answer.warnings) answer.bytes += warning.size();
  const std::scoped_lock lock(mutex_);
  bytes_ += answer.bytes;
  answers_.push_front(std::move(answer));
  while (answers_.size() > kMostAnswers || bytes_ > kMostBytes) {
    bytes_ -= answers_.back().bytes;
    answers_.pop_back();
  }
}

std::optional<std::vector<std::string>> WarningLog::find(std::string_view id) const {
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find(answers_, id, &Answer::id);
  return found == answers_.end() ? std::nullopt : std::optional(found->warnings);
}

}  // namespace voxport
