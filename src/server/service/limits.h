// How much a server accepts, and how long it waits.
#pragma once

#include <cstdint>

namespace voxport {

struct ServerLimits {
  uint64_t upload_bytes = 1'000'000'000;
  uint64_t disk_bytes = 4'000'000'000;  // Of all uploads at once.
  double audio_seconds = 6 * 3600;      // Of one upload, decoded.
  int text_characters = 100'000;        // Of one request for speech.
  int requests = 64;                    // For a model, at once: those that upload, wait or run.
  double idle_seconds = 30;             // For which a client may send or read nothing.
  double keep_alive_seconds = 240;      // For which a client that waits for a transcript is sent nothing.
  int sessions = 16;                    // Live ones, at once.
};

}  // namespace voxport
