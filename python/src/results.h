// The values of voxport.hpp as the package's dataclasses and exceptions, and its callbacks as Python's.
#pragma once

#include <nanobind/nanobind.h>

#include "voxport/voxport.hpp"

namespace voxport::python {

namespace nb = nanobind;

// Bytes that are not UTF-8, as a file's name in a message may have, are shown as escapes.
nb::object to_python(std::string_view text);
nb::object to_python(const std::vector<std::string>& texts);
nb::object to_python(const Transcript& transcript);
nb::object to_python(const std::vector<LiveEvent>& events);
// Its bytes, its warnings, and whether it was skipped.
nb::object to_python(const Speech& speech);
nb::object path_to_python(std::string_view path);
nb::object error_to_python(voxport_status status, std::string_view message);

// From a voxport._calls.Listener, which must outlive them. They take the GIL, and throw what Python raises.
Callbacks callbacks_of(nb::handle listener);

}  // namespace voxport::python
