// Counts of what a server has done, in Prometheus's text format.
#pragma once

#include <array>
#include <map>
#include <mutex>
#include <string>

#include "server/service/models.h"

namespace voxport {

// Several threads may use one at once. Labels come from the server's own routes and models, never from a request.
class Metrics {
 public:
  void count_request(std::string_view route, int status, double seconds);
  void count_audio(const std::string& model, double seconds);
  std::string render(const ServedModels& models, int requests_in_flight, int live_sessions) const;

 private:
  static constexpr std::array kBucketEnds{0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0, 300.0, 1800.0};

  struct Route {
    std::map<int, uint64_t> statuses;
    std::array<uint64_t, kBucketEnds.size()> buckets{};
    uint64_t count = 0;
    double seconds = 0;
  };

  std::string render_requests() const;

  mutable std::mutex mutex_;
  std::map<std::string, Route> routes_;
  std::map<std::string, double> audio_seconds_;
};

}  // namespace voxport
