// What the operating system says about this process and its surroundings.
#pragma once

#include <optional>
#include <string>

#include "base/format.h"

namespace voxport {

#ifdef __APPLE__
constexpr bool kOnMacOs = true;
#else
constexpr bool kOnMacOs = false;
#endif

// A variable that is empty counts as unset.
std::optional<std::string> environment(const char* name);
// Leaves a variable that is already set as it is.
void set_environment_default(const char* name, const char* value);

// XDG_CACHE_HOME, else ~/.cache.
fs::path user_cache_folder();
// VOXPORT_CACHE, else voxport/ in the user's cache folder.
fs::path voxport_cache_folder();

// Physical cores, within this process's affinity mask and its cgroup's quota.
int usable_cores();

// Whether this process may use AMX's tile registers, which Linux grants only on request.
bool request_amx();

// Differs between builds from different sources. The program and libvoxport have the same.
std::string program_identity();

// Loads a shared library for the rest of the process's life, and returns one of its symbols.
void* load_symbol(const std::string& library, const char* symbol);

}  // namespace voxport
