// The command line's grammar: a command declares its flags, which fill its own fields before it runs.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/options/table.h"

// NOLINTNEXTLINE(readability-identifier-naming): CLI11's own name.
namespace CLI {
class App;
class Option;
}  // namespace CLI

namespace voxport {

class Console;

// The values that a flag can have, for the completions.
using FlagChoices = std::map<const CLI::Option*, std::vector<std::string>>;

class Flag {
 public:
  explicit Flag(CLI::Option* option) : option_(option) {}

  Flag required();
  // Takes one word or more at a time.
  Flag many();
  // The heading that it has in the help.
  Flag heading(const std::string& text);

 private:
  CLI::Option* option_;
};

// `names` is like "-o,--output", or "FILE" for a positional. `kind` stands for the value in the help, whose text gives
// the default in brackets. A flag that is not given leaves its field as it is.
class Flags {
 public:
  Flags(CLI::App& command, FlagChoices& choices) : command_(&command), choices_(&choices) {}

  // A flag for each of a table's options, but for those that mean nothing to this command.
  void options(const OptionRows& table, NamedOptions& given, std::initializer_list<std::string_view> except = {});
  Flag option(const Option& option, NamedOptions& given);
  Flag find(const std::string& name);

  // These are for what is no option of the library: inputs, outputs, and how results are shown.
  Flag toggle(const char* names, bool& field, const std::string& help);
  Flag action(const char* names, void (*function)(), const std::string& help);
  Flag text(const char* names, const char* kind, std::string& field, const std::string& help);
  Flag text(const char* names, const char* kind, std::optional<std::string>& field, const std::string& help);
  // May be repeated.
  Flag list(const std::string& names, const std::string& kind, std::vector<std::string>& field,
            const std::string& help);

 private:
  CLI::App* command_;
  FlagChoices* choices_;
};

class Command {
 public:
  Command() = default;
  Command(const Command&) = delete;
  Command& operator=(const Command&) = delete;
  virtual ~Command() = default;

  virtual void declare(Flags& flags) = 0;
  virtual void run(Console& console) = 0;
};

struct NamedCommand {
  const char* name;
  const char* help;
  std::unique_ptr<Command> (*make)();  // Null if it only gathers others.
  std::vector<std::string> examples;   // What follows its name.
  const char* parent = nullptr;        // The earlier one that gathers it.
};

struct Invocation {
  std::unique_ptr<Command> command;  // Null if there is only `text` to print: the help or the version.
  std::string text;
};

// `words` start with the program's name. Throws a usage error.
Invocation parse_command_line(std::span<const char* const> words, std::span<const NamedCommand> commands);

}  // namespace voxport
