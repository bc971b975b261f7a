// The warnings of the latest answers, by request id. An answer of audio or plain text has no place for those that come
// once it has begun, but for trailers, which OpenAI's clients and browsers do not show.
#pragma once

#include <deque>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

namespace voxport {

// Nobody can guess it, so only who got an answer can read its warnings.
std::string new_request_id();

// Several threads may use one at once.
class WarningLog {
 public:
  static constexpr size_t kMostAnswers = 10'000;
  static constexpr size_t kMostBytes = 16'000'000;

  // Forgets the oldest answers beyond those limits.
  void keep(std::string id, std::vector<std::string> warnings);
  std::optional<std::vector<std::string>> find(std::string_view id) const;

 private:
  struct Answer {
    std::string id;
    std::vector<std::string> warnings;
    size_t bytes = 0;
  };

  mutable std::mutex mutex_;
  std::deque<Answer> answers_;
  size_t bytes_ = 0;
};

}  // namespace voxport
