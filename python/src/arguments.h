// Python's arguments as the values of voxport.hpp. A wrong type is a TypeError that names the argument.
#pragma once

#include <nanobind/nanobind.h>

#include "voxport/voxport.hpp"

namespace voxport::python {

namespace nb = nanobind;

std::string text_of(nb::handle value, const char* name);
// From a str, bytes or os.PathLike, in the file system's encoding.
std::string path_of(nb::handle value, const char* name);

// A struct of voxport.hpp from a list of NAME=VALUE, as _options.py makes it of a call's keywords.
template <class Options>
Options by_name(const nb::list& assignments) {
  Options options;
  for (const nb::handle each : assignments) {
    const auto bytes = nb::cast<nb::bytes>(each);
    options.by_name.emplace_back(bytes.c_str(), bytes.size());
  }
  return options;
}

// None is the default model.
Model model_of(nb::handle name, const nb::list& assignments);
std::vector<std::string> paths_of(const nb::list& values, const char* name);
// From what _recording.py describes. It points into the values, which must outlive it.
Recording recording_of(const nb::dict& described);

// From a voxport.Transcript, which its user may have edited.
Transcript transcript_of(nb::handle given);

}  // namespace voxport::python
