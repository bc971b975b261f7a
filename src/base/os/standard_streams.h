// The process's standard input, output and error.
#pragma once

#include "base/os/descriptor.h"

namespace voxport {

enum class StandardStream : uint8_t { input, output, error };

// A duplicate.
Descriptor standard_input();

bool is_terminal(StandardStream stream);
// Whether it is a terminal that understands escape sequences.
bool is_ansi_terminal(StandardStream stream);
// Of standard output.
std::optional<int> terminal_width();

// Opens /dev/null in place of those that are closed. Otherwise a file that is opened later would take a stream's
// number, and be written to in its place.
void occupy_closed_streams();

// Writes all of it, unless that fails, or a stop signal comes while the reader is not reading.
std::error_code write_to(StandardStream stream, std::string_view text);

}  // namespace voxport
