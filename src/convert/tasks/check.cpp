#include "convert/tasks/check.h"

#include "base/stopwatch.h"

namespace voxport {

const TaskCheck& check_of(const Task& task) {
  static const std::vector<TaskCheck> all = {recognition_check(), synthesis_check(), audio_codec_check(),
                                             segmentation_check(), embedding_check()};
  for (const TaskCheck& check : all) {
    if (check.task == task) return check;
  }
  fail("this release cannot check a model which {}", task.third_person);
}

Outcome run_timed(const Exercise& exercise, const Sample& sample, const Monitor& monitor) {
  monitor.throw_if_cancelled();
  const Stopwatch stopwatch;
  Outcome outcome = exercise(sample, monitor);
  outcome.compute_seconds = stopwatch.seconds();
  return outcome;
}

}  // namespace voxport
