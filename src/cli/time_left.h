// Estimates how long a task will still take, from its reports of progress.
#pragma once

#include <chrono>
#include <optional>

namespace voxport {

class TimeLeft {
 public:
  using Time = std::chrono::steady_clock::time_point;
  using Seconds = std::chrono::duration<double>;

  // Starts the clock. What is `done` already, as when a job resumes, does not count towards the speed.
  TimeLeft(Time now, double done) : start_{now, done}, latest_(start_), settled_(start_), burst_start_(now) {}

  void report(Time now, double done);
  // Nothing until there is a speed to go by.
  std::optional<Seconds> until(double total, Time now) const;

 private:
  struct Report {
    Time time;
    double done;
  };

  Report start_;
  Report latest_;
  // The items of a batch are reported in a burst, and the first of them has the time of all. So the speed is taken only
  // at the end of a burst, or in a steady flow of reports.
  Report settled_;
  Time burst_start_;
  Seconds longest_gap_{0};
};

}  // namespace voxport
