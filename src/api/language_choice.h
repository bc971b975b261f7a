// Which adapter a language means, for a model that has one for each.
#pragma once

#include "checkpoint/language_adapter.h"

namespace voxport {

// One of `languages.all`: `wanted` itself, or the only one that is the same language. Otherwise a usage error.
std::string choose_adapter_language(const AdapterLanguages& languages, std::string_view wanted);

// Those among which `language` chooses for this model; none unless it is a checkpoint with an adapter for each.
AdapterLanguages adapters_to_choose(const fs::path& model);

}  // namespace voxport
