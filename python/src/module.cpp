// voxport._native: the calls of libvoxport, each without the GIL. The package's Python gives them their public form.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include "arguments.h"
#include "results.h"

namespace voxport::python {
namespace {

using namespace nb::literals;

template <class Function, class... Arguments>
auto without_gil(const Function& function, const Arguments&... arguments) {
  const nb::gil_scoped_release released;
  return std::invoke(function, arguments...);
}

void raise_in_python(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const nb::object exception = error_to_python(error.status(), error.what());
    PyErr_SetObject(exception.type().ptr(), exception.ptr());
  }
}

void bind_models(nb::module_& module) {
  module.def("describe_options", [] { return to_python(describe_options()); });
  module.def("locate", [](nb::handle name, const nb::list& source, const nb::list& run, nb::handle listener) {
    return to_python(without_gil(locate, model_of(name, source), by_name<RunOptions>(run), callbacks_of(listener)));
  });
  module.def("inspect", [](nb::handle name, const nb::list& source, nb::handle listener) {
    return to_python(without_gil(inspect, model_of(name, source), callbacks_of(listener)));
  });
  module.def("cached_models",
             [](nb::handle cache_dir) { return to_python(without_gil(models_list, path_of(cache_dir, "cache_dir"))); });
  module.def("pull_model", [](nb::handle name, const nb::list& source, nb::handle listener) {
    return path_to_python(without_gil(models_pull, model_of(name, source), callbacks_of(listener)));
  });
  module.def("remove_model", [](nb::handle name, const nb::list& source) {
    return without_gil(models_remove, model_of(name, source));
  });
  module.def("export", [](nb::handle name, nb::handle folder, const nb::list& source, const nb::list& options,
                          nb::handle listener) {
    return to_python(without_gil(export_bundle, model_of(name, source), path_of(folder, "folder"),
                                 by_name<ExportOptions>(options), callbacks_of(listener)));
  });
  module.def("verify", [](nb::handle name, const nb::list& source, const nb::list& run, const nb::list& checks,
                          nb::handle listener) {
    return to_python(without_gil(verify, model_of(name, source), by_name<RunOptions>(run),
                                 by_name<VerifyOptions>(checks), callbacks_of(listener))
                         .json);
  });
}

void bind_outputs(nb::module_& module) {
  module.def("output_state",
             [](nb::handle path) { return static_cast<int>(without_gil(output_state, path_of(path, "path"))); });
  module.def("write_output", [](nb::handle path, const nb::bytes& content) {
    without_gil(write_output, path_of(path, "path"), std::string_view(content.c_str(), content.size()));
  });
}

// What transcribers and speakers have in common.
template <class Loaded>
nb::class_<Loaded> bind_loaded(nb::module_& module, const char* class_name) {
  const auto load = [](Loaded* self, nb::handle name, const nb::list& source, const nb::list& given,
                       nb::handle listener) {
    const Model model = model_of(name, source);
    const auto run = by_name<RunOptions>(given);
    const Callbacks callbacks = callbacks_of(listener);
    const nb::gil_scoped_release released;
    new (self) Loaded(model, run, callbacks);
  };
  return nb::class_<Loaded>(module, class_name)
      .def("__init__", load, "model"_a.none(), "source"_a, "run"_a, "listener"_a)
      .def("compile", &Loaded::compile, nb::call_guard<nb::gil_scoped_release>())
      .def("release", &Loaded::release, nb::call_guard<nb::gil_scoped_release>());
}

void transcribe(const Transcriber& self, const nb::list& described, const nb::list& given, nb::handle listener) {
  std::vector<Recording> recordings;
  for (const nb::handle each : described) recordings.push_back(recording_of(nb::cast<nb::dict>(each)));
  without_gil(&Transcriber::transcribe_batch, self, recordings, by_name<TranscribeOptions>(given),
              callbacks_of(listener));
}

nb::object align(const Transcriber& self, const nb::dict& described, nb::handle text, const nb::list& given,
                 nb::handle listener) {
  return to_python(without_gil(&Transcriber::align, self, recording_of(described), text_of(text, "text"),
                               by_name<TranscribeOptions>(given), callbacks_of(listener)));
}

nb::object find_turns(const nb::dict& described, const nb::list& given, const nb::list& source, const nb::list& run,
                      nb::handle listener) {
  return to_python(without_gil(diarize, recording_of(described), by_name<TranscribeOptions>(given),
                               by_name<Model>(source), by_name<RunOptions>(run), callbacks_of(listener)));
}

nb::object evaluate(const Transcriber& self, nb::handle manifest, const nb::list& given, nb::handle listener) {
  return to_python(without_gil(&Transcriber::evaluate, self, path_of(manifest, "manifest"),
                               by_name<TranscribeOptions>(given), callbacks_of(listener)));
}

template <class Loaded, class Options, auto kFill>
nb::object to_folder(const Loaded& self, const nb::list& inputs, nb::handle folder, const nb::list& given,
                     nb::handle listener) {
  return to_python(without_gil(kFill, self, paths_of(inputs, "inputs"), path_of(folder, "folder"),
                               by_name<Options>(given), callbacks_of(listener)));
}

void bind_transcribing(nb::module_& module) {
  bind_loaded<Transcriber>(module, "Transcriber")
      .def("transcribe", transcribe)
      .def("align", align)
      .def("evaluate", evaluate)
      .def("transcribe_to_folder", to_folder<Transcriber, TranscribeOptions, &Transcriber::transcribe_to_folder>);
  module.def("diarize", find_turns);
  module.def("list_recordings",
             [](nb::handle path) { return to_python(without_gil(list_recordings, path_of(path, "path"))); });
  module.def("read_hotwords",
             [](nb::handle given) { return to_python(without_gil(read_hotwords, path_of(given, "file_or_words"))); });
  module.def("format_transcript", [](nb::handle transcript, nb::handle format, const nb::list& given) {
    return to_python(without_gil(&Transcript::format, transcript_of(transcript), text_of(format, "format"),
                                 by_name<SubtitleOptions>(given)));
  });
}

void bind_live(nb::module_& module) {
  using Samples = nb::ndarray<const float, nb::c_contig, nb::device::cpu>;
  nb::class_<LiveSession>(module, "LiveSession")
      .def("__init__",
           [](LiveSession* self, const Transcriber& model, int rate, const nb::list& given) {
             new (self) LiveSession(model, rate, by_name<TranscribeOptions>(given));
           })
      .def("push",
           [](const LiveSession& self, const Samples& samples, nb::handle listener) {
             return to_python(
                 without_gil(&LiveSession::push, self, samples.data(), samples.size(), callbacks_of(listener)));
           })
      .def("wait",
           [](const LiveSession& self, double seconds, nb::handle listener) {
             return to_python(without_gil(&LiveSession::wait, self, seconds, callbacks_of(listener)));
           })
      .def("finish", [](const LiveSession& self, nb::handle listener) {
        return to_python(without_gil(&LiveSession::finish, self, callbacks_of(listener)));
      });
}

nb::object speak(const Speaker& self, nb::handle text, const nb::list& given, nb::handle listener) {
  return to_python(
      without_gil(&Speaker::speak, self, text_of(text, "text"), by_name<SpeakOptions>(given), callbacks_of(listener)));
}

nb::object speak_to_file(const Speaker& self, nb::handle text, nb::handle path, const nb::list& given,
                         nb::handle listener) {
  return to_python(without_gil(&Speaker::speak_to_file, self, text_of(text, "text"), path_of(path, "path"),
                               by_name<SpeakOptions>(given), callbacks_of(listener)));
}

void save_voice(const Speaker& self, nb::handle path, const nb::list& given, nb::handle listener) {
  without_gil(&Speaker::save_voice, self, path_of(path, "path"), by_name<SpeakOptions>(given), callbacks_of(listener));
}

void bind_speaking(nb::module_& module) {
  bind_loaded<Speaker>(module, "Speaker")
      .def("speak", speak)
      .def("speak_to_file", speak_to_file)
      .def("speak_to_folder", to_folder<Speaker, SpeakOptions, &Speaker::speak_to_folder>)
      .def("save_voice", save_voice)
      .def("sample_rate", &Speaker::sample_rate)
      .def("voices", [](const Speaker& self) { return to_python(self.voices()); });
}

}  // namespace
}  // namespace voxport::python

NB_MODULE(_native, module) {  // NOLINT: the macro's own names and copies.
  using namespace voxport::python;
  // A model that a daemon thread or a traceback still holds at exit is no leak.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(raise_in_python);
  module.attr("version") = voxport_version();
  bind_models(module);
  bind_outputs(module);
  bind_transcribing(module);
  bind_live(module);
  bind_speaking(module);
}
