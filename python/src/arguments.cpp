#include "arguments.h"

#include <nanobind/ndarray.h>

namespace voxport::python {
namespace {

[[noreturn]] void wrong_type(const char* name, const char* expected, nb::handle found) {
  nb::raise_type_error("%s must be %s, not %s", name, expected, nb::inst_name(found).c_str());
}

// Takes over a new reference, or the error that left it null.
nb::object owned(PyObject* object) {
  if (object == nullptr) throw nb::python_error();
  return nb::steal(object);
}

void read(nb::handle value, const char* name, std::string& field) { field = text_of(value, name); }

void read(nb::handle value, const char* name, bool& field) {
  if (!nb::try_cast(value, field)) wrong_type(name, "True or False", value);
}

void read(nb::handle value, const char* name, double& field) {
  if (!nb::try_cast(value, field)) wrong_type(name, "a number", value);
}

template <std::integral Integer>
void read(nb::handle value, const char* name, Integer& field) {
  if (PyIndex_Check(value.ptr()) == 0) wrong_type(name, "an integer", value);
  if (!nb::try_cast(owned(PyNumber_Index(value.ptr())), field)) {
    throw Error(VOXPORT_USAGE, std::string(name) + " is out of range");
  }
}

template <class T>
void read(nb::handle value, const char* name, std::optional<T>& field) {
  read(value, name, field.emplace());
}

template <class T>
T attribute(nb::handle object, const char* name) {
  T field{};
  if (const nb::object value = object.attr(name); !value.is_none()) read(value, name, field);
  return field;
}

Segment segment_of(nb::handle given) {
  Segment segment{.text = attribute<std::string>(given, "text"),
                  .start = attribute<double>(given, "start"),
                  .end = attribute<double>(given, "end"),
                  .language = attribute<std::string>(given, "language"),
                  .emotion = attribute<std::string>(given, "emotion"),
                  .event = attribute<std::string>(given, "event"),
                  .channel = attribute<int>(given, "channel"),
                  .track = attribute<int>(given, "track"),
                  .speaker = attribute<std::string>(given, "speaker")};
  for (const nb::handle word : given.attr("words")) {
    segment.words.push_back({attribute<std::string>(word, "text"), attribute<double>(word, "start"),
                             attribute<double>(word, "end"), attribute<double>(word, "confidence"),
                             attribute<bool>(word, "estimated")});
  }
  return segment;
}

}  // namespace

std::string text_of(nb::handle value, const char* name) {
  if (!nb::isinstance<nb::str>(value)) wrong_type(name, "a str", value);
  const auto bytes = nb::borrow<nb::bytes>(owned(PyUnicode_AsUTF8String(value.ptr())));
  return {bytes.c_str(), bytes.size()};
}

std::string path_of(nb::handle value, const char* name) {
  if (!nb::isinstance<nb::str>(value) && !nb::isinstance<nb::bytes>(value) && !nb::hasattr(value, "__fspath__")) {
    wrong_type(name, "a str or a path", value);
  }
  const auto bytes = nb::borrow<nb::bytes>(nb::module_::import_("os").attr("fsencode")(value));
  return {bytes.c_str(), bytes.size()};
}

Model model_of(nb::handle name, const nb::list& assignments) {
  auto model = by_name<Model>(assignments);
  if (name.is_none()) return model;
  model.name = path_of(name, "model");
  if (model.name.empty()) throw Error(VOXPORT_USAGE, "the name of the model is empty");
  return model;
}

std::vector<std::string> paths_of(const nb::list& values, const char* name) {
  std::vector<std::string> paths;
  for (const nb::handle value : values) paths.push_back(path_of(value, name));
  return paths;
}

Recording recording_of(const nb::dict& described) {
  using Samples = nb::ndarray<const float, nb::c_contig, nb::device::cpu>;
  const auto get = [&](const char* name) { return described.attr("get")(name); };
  const auto take = [&](const char* name, auto& field) {
    if (const nb::object value = get(name); !value.is_none()) read(value, name, field);
  };
  Recording recording;
  if (const nb::object value = get("samples"); !value.is_none()) {
    const auto samples = nb::cast<Samples>(value, /*convert=*/false);
    recording = Recording::floats(samples.data(), samples.size(), /*sample_rate=*/0);
  }
  if (const nb::object value = get("content"); !value.is_none()) {
    const auto content = nb::cast<nb::bytes>(value);
    recording = Recording::memory({content.c_str(), content.size()});
  }
  if (const nb::object value = get("path"); !value.is_none()) recording.path = path_of(value, "path");
  if (const nb::object value = get("name"); !value.is_none()) recording.name = path_of(value, "name");
  take("descriptor", recording.descriptor);
  take("sample_rate", recording.sample_rate);
  take("channels", recording.channels);
  take("channel", recording.channel);
  take("track", recording.track);
  take("offset", recording.offset);
  take("duration", recording.duration);
  take("language", recording.language);
  return recording;
}

Transcript transcript_of(nb::handle given) {
  Transcript transcript{.name = path_of(given.attr("name"), "name"),
                        .text = attribute<std::string>(given, "text"),
                        .language = attribute<std::string>(given, "language"),
                        .duration = attribute<double>(given, "duration")};
  for (const nb::handle segment : given.attr("segments")) transcript.segments.push_back(segment_of(segment));
  for (const nb::handle warning : given.attr("warnings")) {
    transcript.warnings.push_back({attribute<std::string>(warning, "message"), attribute<double>(warning, "start"),
                                   attribute<double>(warning, "end")});
  }
  for (const nb::handle turn : given.attr("turns")) {
    transcript.turns.push_back({attribute<std::string>(turn, "speaker"), attribute<double>(turn, "start"),
                                attribute<double>(turn, "end"), attribute<int>(turn, "channel"),
                                attribute<int>(turn, "track")});
  }
  return transcript;
}

}  // namespace voxport::python
