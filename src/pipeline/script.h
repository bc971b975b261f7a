// A text as a list of things to say, with the pauses between them.
#pragma once

#include <string_view>
#include <vector>

#include "models/synthesizer.h"
#include "text/lexicon.h"

namespace voxport {

// About twenty long novels.
constexpr size_t kMaxSpokenTextBytes = 50'000'000;

// The text is at fault, not the model.
class NothingToSay : public Error {
 public:
  explicit NothingToSay(const std::string& message) : Error(ErrorKind::failed, message) {}
};

struct ScriptLine {
  Utterance utterance;
  double pause_before = 0;  // In seconds, at the usual speed.
};

// Throws if `text` is too long or has nothing to say.
void check_text(std::string_view text);

// A line's seed comes from `seed`, its words and how often they came before, so an edit changes no other line.
std::vector<ScriptLine> make_script(std::string_view text, const SynthesizerLimits& limits, const Lexicon& lexicon,
                                    uint64_t seed);

}  // namespace voxport
