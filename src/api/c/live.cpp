// The C API's live sessions.
#include <cmath>

#include "api/c/arguments.h"
#include "api/c/call.h"
#include "api/c/handles.h"
#include "api/c/options.h"
#include "api/c/results.h"
#include "api/options.h"
#include "audio/options.h"

using namespace voxport;
using namespace voxport::c;

namespace voxport::c {

struct OpenSession {
  OpenSession(std::shared_ptr<const SpeechToText> loaded, const LiveOptions& options, int sample_rate)
      : model(std::move(loaded)), session(model->open_session(options)), rate(sample_rate) {}
  OpenSession(const OpenSession&) = delete;
  OpenSession& operator=(const OpenSession&) = delete;
  // As ModelInUse does.
  ~OpenSession() {
    session.reset();
    model->wait_for_unwanted();
  }

  std::shared_ptr<const SpeechToText> model;
  std::unique_ptr<LiveSession> session;
  int rate;
  std::atomic<bool> is_in_use = false;
};

}  // namespace voxport::c

namespace {

// After a failure, the events stay in the session for the next call.
voxport_status run_for_events(voxport_live* live, const voxport_callbacks* callbacks, voxport_live_event*** events,
                              const std::function<void(OpenSession&, ApiCall&)>& work) {
  clear(events);
  return run_call(callbacks, [&](ApiCall& call) {
    required(events, "events");
    const std::shared_ptr<OpenSession> open = held_by<OpenSession>(live);
    if (open->is_in_use.exchange(true)) fail_usage("a live session takes one call at a time");
    const std::unique_ptr<OpenSession, void (*)(OpenSession*)> turn(open.get(),
                                                                    [](auto* each) { each->is_in_use = false; });
    work(*open, call);
    call.settle();
    Results results;
    *events = results.hand_over(results.events(open->session->take_events()));
  });
}

}  // namespace

voxport_status voxport_live_open(voxport_transcriber* transcriber, int64_t sample_rate,
                                 const voxport_transcribe_options* options, voxport_live** live) {
  clear(live);
  return run_call(nullptr, [&](ApiCall&) {
    required(live, "live");
    const LiveOptions how{transcribe_call_options().read(named_options_of(options)).transcribe};
    const int rate = within(sample_rate, kMinSampleRate, kMaxSampleRate, "sample_rate");
    *live = static_cast<voxport_live*>(
        add_handle(std::make_shared<OpenSession>(model_of<SpeechToText>(transcriber), how, rate)));
  });
}

void voxport_live_free(voxport_live* live) { remove_handle(live); }

voxport_status voxport_live_push(voxport_live* live, const float* samples, size_t count,
                                 const voxport_callbacks* callbacks, voxport_live_event*** events) {
  return run_for_events(live, callbacks, events, [&](OpenSession& open, ApiCall& call) {
    if (count > 0) required(samples, "samples");
    open.session->push_all({samples, count}, open.rate, call);
  });
}

voxport_status voxport_live_wait(voxport_live* live, double seconds, const voxport_callbacks* callbacks,
                                 voxport_live_event*** events) {
  return run_for_events(live, callbacks, events, [&](OpenSession& open, ApiCall& call) {
    if (!(seconds >= 0)) fail_usage("the seconds to wait are 0 or more");
    LiveSession& session = *open.session;
    const Stopwatch watch;
    for (session.wait({}); !session.has_events() && !session.is_idle() && watch.seconds() < seconds;) {
      call.throw_if_cancelled();
      const double left = std::min(seconds - watch.seconds(), 1.0);
      session.wait(std::min(LiveSession::kMoment, std::chrono::milliseconds(std::lround(std::ceil(1000 * left)))));
    }
  });
}

voxport_status voxport_live_finish(voxport_live* live, const voxport_callbacks* callbacks,
                                   voxport_live_event*** events) {
  return run_for_events(live, callbacks, events, [](OpenSession& open, ApiCall& call) { open.session->finish(call); });
}
