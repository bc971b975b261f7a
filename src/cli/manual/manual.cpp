#include "cli/manual/manual.h"

#include <algorithm>

#include "base/format.h"
#include "base/version.h"

namespace voxport {
namespace {

void collect(const CommandGrammar& command, const std::string& words, std::vector<TypedCommand>& all) {
  all.push_back({words, &command});
  for (const CommandGrammar& each : command.commands) collect(each, fmt("{} {}", words, each.name), all);
}

// \& keeps a leading dot or quote from starting a request.
std::string roff(std::string_view text) {
  return "\\&" + replace_all(replace_all(replace_all(text, "\\", "\\e"), "-", "\\-"), "'", "\\(aq");
}

std::string spelling(const FlagGrammar& flag, std::string_view names) {
  const std::string value = flag.kind.empty() ? "" : fmt(" \\fI{}\\fR", roff(flag.kind));
  return fmt("\\f{}{}\\fR{}{}", flag.positional ? 'I' : 'B', roff(names), value, flag.many ? "..." : "");
}

std::string synopsis(const TypedCommand& command) {
  std::string line = fmt("\\fB{}\\fR", roff(command.words));
  for (const FlagGrammar& flag : command.grammar->flags) {
    if (flag.required) {
      line += " " + spelling(flag, flag.names.front());
    } else if (flag.positional) {
      line += fmt(" [{}]", spelling(flag, flag.names.front()));
    }
  }
  return line + (command.grammar->commands.empty() ? " [\\fIOPTION\\fR...]\n" : " \\fICOMMAND\\fR\n");
}

std::string flag_list(const CommandGrammar& command) {
  std::vector<std::string> groups;
  for (const FlagGrammar& flag : command.flags) {
    if (std::ranges::find(groups, flag.group) == groups.end()) groups.push_back(flag.group);
  }
  std::string text;
  for (const std::string& group : groups) {
    if (group != groups.front()) text += fmt(".PP\n{}:\n", roff(group));
    for (const FlagGrammar& flag : command.flags) {
      if (flag.group == group) text += fmt(".TP\n{}\n{}\n", spelling(flag, join(flag.names)), roff(flag.help));
    }
  }
  return text;
}

}  // namespace

std::vector<TypedCommand> all_commands(const CommandGrammar& program) {
  std::vector<TypedCommand> all;
  collect(program, program.name, all);
  return all;
}

std::string manual_page(const CommandGrammar& program) {
  std::string synopses;
  std::string sections;
  for (const TypedCommand& command : all_commands(program)) {
    if (!command.grammar->commands.empty()) continue;
    synopses += synopsis(command) + ".br\n";
    sections += fmt(".SS {}\n{}.\n{}", command.words, roff(command.grammar->help), flag_list(*command.grammar));
    sections += ".PP\nExamples:\n.RS\n.nf\n";
    for (const std::string& example : command.grammar->examples) sections += roff(example) + '\n';
    sections += ".fi\n.RE\n";
  }
  return fmt(R"(.TH VOXPORT 1 "" "voxport {}" "User Commands"
.nh
.ad l
.SH NAME
voxport \- {}
.SH SYNOPSIS
{}.SH OPTIONS
{}.SH COMMANDS
A default is shown in brackets.
{}.SH NOTES
{}
)",
             version(), roff(program.help), synopses, flag_list(program), sections, roff(program.footer));
}

}  // namespace voxport
