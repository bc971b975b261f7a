// The form of a request for a transcript: a few short fields, and a file of any size.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/os/descriptor.h"
#include "pipeline/transcribe/transcriber.h"
#include "server/http/exchange.h"
#include "server/service/disk_budget.h"

namespace voxport {

constexpr const char* kReferencesField = "known_speaker_references";

class Upload {
 public:
  // The part named "file" goes to a temporary file that has no name, so nothing can be left of it.
  Upload(HttpExchange& exchange, uint64_t max_bytes, DiskBudget& disk);

  // The last value given, or empty. "[]" or "[0]" after a field's name makes no difference.
  std::string field(const std::string& name);
  std::vector<std::string> list(const std::string& name);
  // The names of those that have a value, and that nobody has asked for.
  std::vector<std::string> unread_fields() const;

  // If it runs well past the length that its header gives, it is measured at once, and fails if that is over
  // `max_seconds`: else a small file could keep a model busy for that long before it was refused.
  Recording recording(const AudioOptions& audio, double max_seconds) const;

 private:
  void append_to_file(std::string_view bytes) const;

  DiskBudget::Share room_;  // First, so that it outlasts the file.
  Descriptor file_;
  std::map<std::string, std::vector<std::string>> fields_;
  std::set<std::string> read_;
};

}  // namespace voxport
