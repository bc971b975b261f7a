// Fingerprints of files' content. They detect a change or damage, and are no defence against forgery.
#pragma once

#include <map>
#include <string>

#include "base/monitor.h"

namespace voxport {

// By names that stay the same when the model is moved.
using NamedFiles = std::map<std::string, fs::path>;

// voxport's cache remembers the hash of a large file for as long as its inode, size and times stay the same.
enum class Reread : uint8_t { if_changed, always };

// Of their names and every byte.
std::string fingerprint_of(const NamedFiles& files, Monitor& monitor, Reread reread = Reread::if_changed);

}  // namespace voxport
