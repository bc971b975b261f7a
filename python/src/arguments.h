// Python's arguments as the values of voxport.hpp. A wrong type or an unknown keyword is a TypeError that names it.
#pragma once

#include <nanobind/nanobind.h>

#include "voxport/voxport.hpp"

namespace voxport::python {

namespace nb = nanobind;

std::string text_of(nb::handle value, const char* name);
// From a str, bytes or os.PathLike, in the file system's encoding.
std::string path_of(nb::handle value, const char* name);

// The keyword arguments of one call, which are taken group by group. None stands for the default.
class Keywords {
 public:
  explicit Keywords(const nb::dict& given);

  Model model(nb::handle name);
  RunOptions run();
  ExportOptions exporting();
  VerifyOptions verifying();
  TranscribeOptions transcribing();
  SubtitleOptions subtitles();
  SpeakOptions speaking();
  // It points into the values, which must outlive it.
  Recording recording();

  // Throws if one was not taken.
  void finish() const;

 private:
  nb::object pop(const char* name);
  template <class T>
  void take(const char* name, T& field);
  void take_path(const char* name, std::string& field);
  void take_paths(const char* name, std::vector<std::string>& field);

  nb::dict left_;
};

// From a voxport.Transcript, which its user may have edited.
Transcript transcript_of(nb::handle given);

}  // namespace voxport::python
