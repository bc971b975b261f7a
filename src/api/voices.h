// What can speak.
#pragma once

#include "api/models.h"
#include "models/family.h"
#include "models/tasks/synthesizer.h"

namespace voxport {

// Those that have a short name. A list that cannot be fetched is left out, with a note. `language` is a code, a tag
// such as "en-GB", or a name; empty for all.
std::vector<ListedVoice> published_voices(std::string_view language, const HubOptions& hub, Monitor& monitor);

// Those of a loaded model.
std::vector<ListedVoice> voices_of(const std::string& model, const SynthesisCapabilities& can,
                                   std::string_view language = {});

// An object whose "voices" are the list. The "id" of each is what a request to the server calls it.
std::string to_json(std::span<const ListedVoice> voices);

}  // namespace voxport
