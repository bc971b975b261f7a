#include "results.h"

#include <chrono>

namespace voxport::python {
namespace {

using namespace nb::literals;
using Clock = std::chrono::steady_clock;

// While another thread runs Python, taking the GIL costs 5 ms, so the library's many polls are thinned out.
constexpr std::chrono::milliseconds kPollInterval(50);

nb::object result_class(const char* name) { return nb::module_::import_("voxport._transcript").attr(name); }

nb::object decoded(PyObject* text) {
  if (text == nullptr) throw nb::python_error();
  return nb::steal(text);
}

nb::object text_or_none(std::string_view text) { return text.empty() ? nb::none() : to_python(text); }

nb::object number_or_none(int number) { return number == 0 ? nb::none() : nb::cast(number); }

nb::object segment_to_python(const Segment& segment) {
  const nb::object word_class = result_class("Word");
  nb::list words;
  for (const Word& word : segment.words) {
    words.append(word_class("text"_a = to_python(word.text), "start"_a = word.start, "end"_a = word.end,
                            "confidence"_a = word.confidence, "estimated"_a = word.estimated));
  }
  return result_class("Segment")("text"_a = to_python(segment.text), "start"_a = segment.start, "end"_a = segment.end,
                                 "words"_a = nb::tuple(words), "language"_a = text_or_none(segment.language),
                                 "emotion"_a = text_or_none(segment.emotion), "event"_a = text_or_none(segment.event),
                                 "channel"_a = number_or_none(segment.channel),
                                 "track"_a = number_or_none(segment.track),
                                 "speaker"_a = text_or_none(segment.speaker));
}

}  // namespace

nb::object to_python(std::string_view text) {
  return decoded(PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "backslashreplace"));
}

nb::object to_python(const std::vector<std::string>& texts) {
  nb::list list;
  for (const std::string& text : texts) list.append(to_python(text));
  return nb::tuple(list);
}

nb::object to_python(const std::vector<LiveEvent>& events) {
  nb::list list;
  for (const LiveEvent& event : events) {
    list.append(result_class("LiveEvent")("type"_a = to_python(event.type), "utterance"_a = event.utterance,
                                          "segment"_a = segment_to_python(event.segment),
                                          "tentative"_a = to_python(event.tentative)));
  }
  return nb::tuple(list);
}

nb::object to_python(const Transcript& transcript) {
  nb::list segments;
  for (const Segment& segment : transcript.segments) segments.append(segment_to_python(segment));
  nb::list warnings;
  for (const auto& [message, start, end] : transcript.warnings) {
    warnings.append(
        result_class("TranscriptWarning")("message"_a = to_python(message), "start"_a = start, "end"_a = end));
  }
  nb::list turns;
  for (const Turn& turn : transcript.turns) {
    turns.append(result_class("Turn")("speaker"_a = to_python(turn.speaker), "start"_a = turn.start, "end"_a = turn.end,
                                      "channel"_a = number_or_none(turn.channel),
                                      "track"_a = number_or_none(turn.track)));
  }
  return result_class("Transcript")("name"_a = path_to_python(transcript.name), "text"_a = to_python(transcript.text),
                                    "language"_a = text_or_none(transcript.language),
                                    "duration"_a = transcript.duration, "segments"_a = nb::tuple(segments),
                                    "warnings"_a = nb::tuple(warnings), "turns"_a = nb::tuple(turns));
}

nb::object to_python(const Speech& speech) {
  return nb::make_tuple(nb::bytes(speech.bytes.data(), speech.bytes.size()), to_python(speech.warnings),
                        speech.skipped);
}

nb::object path_to_python(std::string_view path) {
  return decoded(PyUnicode_DecodeFSDefaultAndSize(path.data(), static_cast<Py_ssize_t>(path.size())));
}

nb::object error_to_python(voxport_status status, std::string_view message) {
  return nb::module_::import_("voxport._errors").attr("error_for")(static_cast<int>(status), to_python(message));
}

Callbacks callbacks_of(nb::handle listener) {
  const auto wants = [&](const char* name) { return !listener.attr(name).is_none(); };
  Callbacks callbacks;
  callbacks.cancelled = [listener, due = Clock::now() + kPollInterval]() mutable {
    if (Clock::now() < due) return false;
    const nb::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    listener.attr("poll")();
    due = Clock::now() + kPollInterval;
    return false;
  };
  callbacks.note = [listener](std::string_view message) {
    const nb::gil_scoped_acquire gil;
    listener.attr("note")(to_python(message));
  };
  if (wants("progress")) {
    callbacks.progress = [listener](std::string_view task, double done, double total, std::string_view unit) {
      const nb::gil_scoped_acquire gil;
      listener.attr("progress")(to_python(task), done, total, to_python(unit));
    };
  }
  if (wants("segment")) {
    callbacks.segment = [listener](size_t index, const Segment& segment) {
      const nb::gil_scoped_acquire gil;
      listener.attr("segment")(index, segment_to_python(segment));
    };
  }
  if (wants("audio")) {
    callbacks.audio = [listener](size_t /*index*/, std::string_view bytes) {
      const nb::gil_scoped_acquire gil;
      listener.attr("audio")(nb::bytes(bytes.data(), bytes.size()));
    };
  }
  if (wants("finished")) {
    callbacks.finished = [listener](size_t index, const Outcome& outcome) {
      const nb::gil_scoped_acquire gil;
      const bool failed = outcome.status != VOXPORT_OK;
      listener.attr("finished")(
          index, failed ? error_to_python(outcome.status, outcome.error) : to_python(outcome.transcript));
    };
  }
  return callbacks;
}

}  // namespace voxport::python
