// Where a process's time goes, by stage and by operation. Nothing is measured until `start_profile`.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace voxport {

struct Timing {
  int64_t calls = 0;
  double seconds = 0;
};

struct StageProfile {
  Timing own;  // Without the stages inside it, and summed over the threads that entered it.
  std::map<std::string, Timing> operations;
};

struct Profile {
  double seconds = 0;  // Since it was started.
  std::map<std::string, StageProfile> stages;
};

// For the rest of the process's life. A graph's operations count only if it is loaded later, and once it is unloaded.
void start_profile();
bool is_profiling();
Profile profile_so_far();

void add_to_profile(std::string_view stage, std::string_view operation, Timing timing);

// Counts its own lifetime towards a stage.
class ProfiledStage {
 public:
  explicit ProfiledStage(std::string_view name);
  ProfiledStage(const ProfiledStage&) = delete;
  ProfiledStage& operator=(const ProfiledStage&) = delete;
  ~ProfiledStage();

 private:
  Timing* total_ = nullptr;  // Null while nothing is measured.
  ProfiledStage* outer_ = nullptr;
  std::chrono::steady_clock::time_point start_;
  double inner_seconds_ = 0;
};

}  // namespace voxport
