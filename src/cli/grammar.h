// The command line's grammar as plain data, from which the manual page and the shell completions are written.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace voxport {

struct NamedCommand;

struct FlagGrammar {
  std::vector<std::string> names;  // Like "-o" and "--output", or "FILE" for a positional.
  std::string kind;                // Stands for the value. Empty for a toggle or a positional.
  std::string help;
  std::string group;
  std::vector<std::string> choices;
  bool positional = false;
  bool required = false;
  bool many = false;
};

struct CommandGrammar {
  std::string name;
  std::string help;
  std::string footer;
  std::vector<std::string> examples;  // Whole commands.
  std::vector<FlagGrammar> flags;
  std::vector<CommandGrammar> commands;
};

CommandGrammar describe_command_line(std::span<const NamedCommand> commands);

// That of the program's own commands.
CommandGrammar program_grammar();

}  // namespace voxport
