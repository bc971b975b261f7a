// A text as a list of things to say, with the pauses between them.
#pragma once

#include <string_view>
#include <vector>

#include "models/tasks/synthesizer.h"
#include "text/spoken/document.h"
#include "text/spoken/lexicon.h"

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
  std::string chapter;      // The title of one that starts here.
  // Of the first line of a paragraph: that paragraph as it is written, before anything is spelled out.
  std::string written;
};

struct Script {
  BookFacts book;
  std::vector<ScriptLine> lines;
  double pause_after = 0;
  std::vector<std::string> ignored;  // See Document.
};

// Throws if `text` is too long, has nothing to say, or is broken SSML.
void check_text(const Manuscript& text);

// A line's seed comes from `seed`, its words and how often they came before, so an edit changes no other line.
// Without a language in `limits`, the text is spelled out only if it looks like English.
Script make_script(const Manuscript& text, const SynthesizerLimits& limits, const Lexicon& lexicon, uint64_t seed);

}  // namespace voxport
