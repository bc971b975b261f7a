// The manual page and the shell completions. The build writes them from the program's grammar, so they cannot drift.
#pragma once

#include "cli/grammar.h"

namespace voxport {

struct TypedCommand {
  std::string words;  // Like "voxport models pull".
  const CommandGrammar* grammar;
};

// The program itself, and then each command before those that it gathers.
std::vector<TypedCommand> all_commands(const CommandGrammar& program);

std::string manual_page(const CommandGrammar& program);

std::string bash_completions(const CommandGrammar& program);
std::string zsh_completions(const CommandGrammar& program);
std::string fish_completions(const CommandGrammar& program);

}  // namespace voxport
