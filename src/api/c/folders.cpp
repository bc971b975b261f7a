// The C API's functions that fill a folder, and go on where an earlier run stopped.
#include "api/c/arguments.h"
#include "api/c/call.h"
#include "api/c/handles.h"
#include "api/c/options.h"
#include "api/json.h"

using namespace voxport;
using namespace voxport::c;

namespace {

class FolderMonitor final : public JobMonitor {
 public:
  explicit FolderMonitor(Monitor& call) : call_(&call) {}

  void note(std::string_view message) override { call_->note(message); }
  void progress(std::string_view task, double done, double total, Unit unit) override {
    call_->progress(task, done, total, unit);
  }
  bool cancelled() const override { return call_->cancelled(); }
  void print(std::string_view /*text*/) override { fail("a job that fills a folder has nothing to print"); }
  void error(std::string_view message) override { errors.emplace_back(message); }

  std::vector<std::string> errors;

 private:
  Monitor* call_;
};

// With a slash at its end, by which a job knows it for a folder even if it does not exist yet.
std::string output_folder(const char* folder) { return required_path(folder, "folder") / ""; }

}  // namespace

voxport_status voxport_transcribe_to_folder(voxport_transcriber* transcriber, const char* const* inputs,
                                            const char* folder, const voxport_transcribe_options* options,
                                            const voxport_callbacks* callbacks, char** json) {
  return run_for_text(callbacks, json, [&](ApiCall& call) {
    required(json, "json");
    const ModelInUse model(transcriber);
    FolderMonitor monitor(call);
    TranscribeJob job({.inputs = list_of(required(inputs, "inputs")), .output = output_folder(folder)},
                      transcribe_job_options().read(named_options_of(options)), monitor);
    model->run(job, monitor);
    return to_json(job.report(), monitor.errors);
  });
}

voxport_status voxport_speak_to_folder(voxport_speaker* speaker, const char* const* inputs, const char* folder,
                                       const voxport_speak_options* options, const voxport_callbacks* callbacks,
                                       char** json) {
  return run_for_text(callbacks, json, [&](ApiCall& call) {
    required(json, "json");
    const auto model = model_of<TextToSpeech>(speaker);
    FolderMonitor monitor(call);
    const SpeakJob job({.inputs = list_of(required(inputs, "inputs")), .output = output_folder(folder)},
                       named_options_of(options), monitor);
    const auto to_file = [&](const Manuscript& text, const SpeakOptions& each, const SpeechFile& file,
                             Monitor& progress) { return model->speak(text, each, file, progress); };
    const JobReport report =
        job.run({.prepare = [&](const SpeakOptions& each) { model->check(each); }, .to_file = to_file});
    return to_json(report, monitor.errors);
  });
}
