#include "models/phonemes/espeak.h"

#include <array>

#include "base/files/text_file.h"
#include "base/os/process.h"
#include "base/os/system.h"
#include "text/unicode/characters.h"
#include "text/unicode/pattern.h"

namespace voxport {
namespace {

// A text gives any number of lines, so this follows each: phonemes that every language has and no word does.
constexpr std::string_view kDivider = "[[pktpktkp]]\n";

fs::path find_espeak() {
  const std::optional<std::string> named = environment("VOXPORT_ESPEAK");
  if (named && is_program(*named)) return *named;
  if (const std::optional<fs::path> found = find_program(named.value_or("espeak-ng"))) return *found;
  if (named) fail("this voice needs the espeak-ng program, and VOXPORT_ESPEAK names {}, which is not one", *named);
  fail(
      "this voice needs the espeak-ng program; install it (apt install espeak-ng, dnf install espeak-ng, brew install "
      "espeak-ng) or set VOXPORT_ESPEAK to its path");
}

// Double brackets would start phonemes, and a control character a command. SSML is off unless it is asked for.
std::string without_commands(std::string_view text) {
  static const Pattern control(R"(\p{Cc})");
  return replace_all(replace_all(control.replace(repair_utf8(text), " "), "[", "("), "]", ")");
}

}  // namespace

Espeak::Espeak(std::string voice, bool ties) : program_(find_espeak()), voice_(std::move(voice)), ties_(ties) {
  static const Pattern name(R"([A-Za-z][A-Za-z0-9_+-]{0,39}(?:/[A-Za-z0-9_+-]{1,39})?\z)");
  require(name.starts(repair_utf8(voice_)), "'{}' cannot be the name of an espeak-ng voice", voice_);
}

std::string Espeak::run(std::string_view input, const Monitor& monitor) const {
  std::string last_error_line;
  // -b 1 is UTF-8. Without --stdin it reads its input line by line, and treats each alone. Even with -q it makes the
  // sound, so a fast rate halves its time.
  std::vector<std::string> arguments = {"-q", "--ipa", "-b", "1", "-s", "449", "-v", voice_};
  if (ties_) arguments.emplace_back("--tie=^");
  Process process(program_, arguments, Descriptor::holding(input),
                  [&](std::string_view line) { last_error_line = line; });
  std::string output;
  std::array<char, 4096> buffer{};
  while (const size_t count = process.read(buffer, monitor)) output.append(buffer.data(), count);
  const int status = process.wait(monitor);
  require(status == 0, "{} -v {} ended with status {}: {}", program_, voice_, status, last_error_line);
  return output;
}

std::vector<std::string> Espeak::phonemes(std::span<const std::string> texts, const Monitor& monitor) const {
  std::string input(kDivider);
  for (const std::string& text : texts) input.append(without_commands(text)).append("\n").append(kDivider);
  // A word from another language comes as in "(en)wɜːd(de)".
  static const Pattern language_mark(R"(\([^()\n]{1,40}\))");
  const std::string output = language_mark.replace(decomposed(run(input, monitor)), "");

  std::vector<std::string> results;
  std::vector<std::string_view> clauses;
  std::string_view divider;
  for (const std::string_view whole_line : split(output, '\n')) {
    const std::string_view line = trim(whole_line);
    if (divider.empty()) {
      divider = line;
    } else if (line == divider) {
      results.push_back(join(std::exchange(clauses, {}), " "));
    } else if (!line.empty()) {
      clauses.push_back(line);
    }
  }
  require(results.size() == texts.size(), "{} gave phonemes for {} of {} phrases; version 1.50 or later is needed",
          program_, results.size(), texts.size());
  return results;
}

}  // namespace voxport
