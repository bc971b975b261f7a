// The sentences that have been made for an output file, kept so that a killed run can go on from there.
#pragma once

#include <optional>

#include "base/bytes.h"
#include "base/files/output.h"
#include "models/tasks/synthesizer.h"

namespace voxport {

// Samples are kept in 16 bits. Spectrograms are not kept.
class SpeechJournal {
 public:
  // Waits for another process that uses `file`.
  SpeechJournal(fs::path file, const Monitor& monitor);
  SpeechJournal(const SpeechJournal&) = delete;
  SpeechJournal& operator=(const SpeechJournal&) = delete;
  // Removes a file that holds nothing.
  ~SpeechJournal();

  // The next entry of an earlier run, if it is whole and has this key.
  std::optional<Speech> replay(std::string_view key);
  // Drops whatever was not replayed.
  void add(std::string_view key, const Speech& speech);
  void remove();

 private:
  fs::path file_;
  FileLock lock_;
  Bytes earlier_;
  uint64_t replayed_ = 0;
  std::optional<OutputFile> output_;
};

}  // namespace voxport
