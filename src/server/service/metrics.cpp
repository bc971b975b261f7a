#include "server/service/metrics.h"

#include "base/files/text_file.h"

namespace voxport {
namespace {

std::string heading(std::string_view name, std::string_view type, std::string_view help) {
  return fmt("# HELP voxport_{0} {2}\n# TYPE voxport_{0} {1}\n", name, type, help);
}

std::string model_label(std::string_view id) {
  const std::string escaped = replace_all(replace_all(repair_utf8(id), "\\", "\\\\"), "\"", "\\\"");
  return fmt("{{model=\"{}\"}}", replace_all(escaped, "\n", "\\n"));
}

std::string render_schedulers(const ServedModels& models) {
  std::string waiting = heading("waiting_clips", "gauge", "Stretches of speech that wait for a batch.");
  std::string batches = heading("batches_total", "counter", "Batches that were recognized.");
  std::string clips = heading("clips_total", "counter", "Stretches of speech in those batches.");
  for (const RecognitionModel& model : models.recognition) {
    const SchedulerLoad load = model.load();
    waiting += fmt("voxport_waiting_clips{} {}\n", model_label(model.id), load.waiting_clips);
    batches += fmt("voxport_batches_total{} {}\n", model_label(model.id), load.batches);
    clips += fmt("voxport_clips_total{} {}\n", model_label(model.id), load.clips);
  }
  return waiting + batches + clips;
}

}  // namespace

void Metrics::count_request(std::string_view route, int status, double seconds) {
  const std::scoped_lock lock(mutex_);
  Route& counts = routes_[std::string(route)];
  ++counts.statuses[status];
  ++counts.count;
  counts.seconds += seconds;
  for (size_t i = 0; i < kBucketEnds.size(); ++i) counts.buckets[i] += seconds <= kBucketEnds[i] ? 1 : 0;
}

void Metrics::count_audio(const std::string& model, double seconds) {
  const std::scoped_lock lock(mutex_);
  audio_seconds_[model] += seconds;
}

std::string Metrics::render_requests() const {
  std::string totals = heading("requests_total", "counter", "Finished requests. 499 is a client that left.");
  std::string times = heading("request_seconds", "histogram", "From a request's headers to the end of its work.");
  for (const auto& [route, counts] : routes_) {
    const std::string label = fmt("route=\"{}\"", route);
    for (const auto& [status, count] : counts.statuses) {
      totals += fmt("voxport_requests_total{{{},status=\"{}\"}} {}\n", label, status, count);
    }
    for (size_t i = 0; i < kBucketEnds.size(); ++i) {
      times += fmt("voxport_request_seconds_bucket{{{},le=\"{}\"}} {}\n", label, kBucketEnds[i], counts.buckets[i]);
    }
    times += fmt("voxport_request_seconds_bucket{{{},le=\"+Inf\"}} {}\n", label, counts.count);
    times += fmt("voxport_request_seconds_sum{{{}}} {}\n", label, counts.seconds);
    times += fmt("voxport_request_seconds_count{{{}}} {}\n", label, counts.count);
  }
  return totals + times;
}

std::string Metrics::render(const ServedModels& models, int requests_in_flight, int live_sessions) const {
  std::string text = render_schedulers(models);
  text += heading("requests_in_flight", "gauge", "Requests for a model that upload, wait or run.");
  text += fmt("voxport_requests_in_flight {}\n", requests_in_flight);
  text += heading("live_sessions", "gauge", "Sessions that transcribe live audio.");
  text += fmt("voxport_live_sessions {}\n", live_sessions);
  text += heading("audio_seconds_total", "counter", "Audio that was transcribed or spoken.");
  const std::scoped_lock lock(mutex_);
  for (const auto& [model, seconds] : audio_seconds_) {
    text += fmt("voxport_audio_seconds_total{} {}\n", model_label(model), seconds);
  }
  return text + render_requests();
}

}  // namespace voxport
