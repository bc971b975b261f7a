// What a model is for. A task is an interface in this folder, which a family's loop implements. convert/tasks has how
// each task is exercised and scored when a model is verified.
#pragma once

#include <any>
#include <memory>
#include <string_view>

namespace voxport {

class GraphSource;
class Recognizer;
class Synthesizer;

struct Task {
  // As voxport_locate gives it.
  std::string_view name;
  // For messages, as in "it cannot speak" and "a model which speaks", and what to do with such a model.
  std::string_view infinitive;
  std::string_view third_person;
  std::string_view advice;
  // Whether the languages on a checkpoint's model card go into the metadata of its first graph.
  bool takes_card_languages = false;

  bool operator==(const Task& other) const { return name == other.name; }
};

// A task with the type of its interface.
template <class Loop>
struct TaskOf : Task {
  using Load = std::unique_ptr<Loop> (*)(const GraphSource& graphs);
};

inline constexpr TaskOf<Recognizer> kRecognize = {{.name = "transcribe",
                                                   .infinitive = "recognize speech",
                                                   .third_person = "recognizes speech",
                                                   .advice = "use it with transcribe",
                                                   .takes_card_languages = true}};
inline constexpr TaskOf<Synthesizer> kSynthesize = {
    {.name = "speak", .infinitive = "speak", .third_person = "speaks", .advice = "use it with speak"}};

// A family's task, and the function that makes its loop.
class Loader {
 public:
  template <class Loop>
  Loader(const TaskOf<Loop>& task, TaskOf<Loop>::Load function) : task_(&task), function_(function) {}

  const Task& task() const { return *task_; }
  // Throws std::bad_any_cast if it is given another task than its own.
  template <class Loop>
  std::unique_ptr<Loop> load(const TaskOf<Loop>& /*task*/, const GraphSource& graphs) const {
    return std::any_cast<typename TaskOf<Loop>::Load>(function_)(graphs);
  }

 private:
  const Task* task_;
  std::any function_;
};

}  // namespace voxport
