// Completions for bash, zsh and fish: commands, flags, their choices, and paths.
#include <algorithm>
#include <array>

#include "base/format.h"
#include "cli/manual/manual.h"
#include "cli/spelling.h"

namespace voxport {
namespace {

constexpr std::array kPathKinds = {"FILE", "DIR", "PATH", "MODEL"};

bool takes_path(const FlagGrammar& flag) {
  // Whatever it is called, such an argument is an input or a model.
  if (flag.positional && flag.required) return true;
  const std::string& kind = flag.positional ? flag.names.front() : flag.kind;
  return std::ranges::any_of(kPathKinds, [&](const char* each) { return kind.find(each) != kind.npos; });
}

std::string quoted_commands(const CommandGrammar& program, std::string_view separator) {
  std::vector<std::string> words;
  for (const TypedCommand& command : all_commands(program)) words.push_back(shell_word(command.words));
  return join(words, separator);
}

std::string zsh_function(std::string_view words) { return "_" + replace_all(words, " ", "_"); }

std::string zsh_specifications(const FlagGrammar& flag) {
  const std::string choices = join(flag.choices, " ");
  const std::string action = takes_path(flag) ? "_files" : choices.empty() ? " " : fmt("({})", choices);
  if (flag.positional) return " \\\n    " + shell_word(fmt("{}:{}:{}", flag.many ? "*" : "", flag.names[0], action));
  const std::string help = replace_all(replace_all(replace_all(flag.help, "[", "\\["), "]", "\\]"), ":", "\\:");
  std::string text;
  for (const std::string& name : flag.names) {
    text += " \\\n    " +
            shell_word(flag.kind.empty()
                           ? fmt("{}[{}]", name, help)
                           : fmt("*{}{}[{}]:{}:{}", name, name.starts_with("--") ? '=' : '+', help, flag.kind, action));
  }
  return text;
}

std::string fish_rule(const FlagGrammar& flag) {
  if (flag.positional) return takes_path(flag) ? " -F" : "";
  std::string rule;
  for (const std::string& name : flag.names) {
    rule += name.starts_with("--") ? " -l " + name.substr(2) : " -s " + name.substr(1);
  }
  if (!flag.kind.empty()) rule += takes_path(flag) ? " -r -F" : " -x";
  if (const std::string choices = join(flag.choices, " "); !choices.empty()) rule += " -a " + shell_word(choices);
  return rule + " -d " + shell_word(flag.help);
}

}  // namespace

std::string bash_completions(const CommandGrammar& program) {
  std::string flag_cases;
  std::string value_cases;
  for (const TypedCommand& command : all_commands(program)) {
    std::vector<std::string> names;
    for (const FlagGrammar& flag : command.grammar->flags) {
      if (flag.positional) continue;
      const std::string choices = join(flag.choices, " ");
      for (const std::string& name : flag.names) {
        names.push_back(name);
        if (!choices.empty()) value_cases += fmt("      '{}:{}') words='{}' ;;\n", command.words, name, choices);
      }
    }
    flag_cases += fmt("      '{}') words='{}' ;;\n", command.words, join(names, " "));
    names.clear();
    for (const CommandGrammar& each : command.grammar->commands) names.push_back(each.name);
    if (!names.empty()) value_cases += fmt("      '{}:'*) words='{}' ;;\n", command.words, join(names, " "));
  }
  return fmt(R"sh(_voxport() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} command=voxport each words=
  for each in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do
    case "$command $each" in
      {}) command="$command $each" ;;
    esac
  done
  if [[ $word == -* ]]; then
    case $command in
{}    esac
  else
    case $command:${{COMP_WORDS[COMP_CWORD-1]}} in
{}    esac
  fi
  COMPREPLY=($(compgen -W "$words" -- "$word"))
}}
complete -o default -F _voxport voxport
)sh",
             quoted_commands(program, " | "), flag_cases, value_cases);
}

std::string zsh_completions(const CommandGrammar& program) {
  std::string text = "#compdef voxport\n";
  for (const TypedCommand& command : all_commands(program)) {
    std::string body = "  _arguments";
    for (const FlagGrammar& flag : command.grammar->flags) body += zsh_specifications(flag);
    std::string gathered;
    for (const CommandGrammar& each : command.grammar->commands) {
      gathered += fmt("    {}\n", shell_word(fmt("{}:{}", each.name, each.help)));
    }
    if (!gathered.empty()) {
      body = fmt(R"sh(  local context state state_descr line
  local -A opt_args
  local -a names=(
{}  )
{} \
    ':command:{{_describe command names}}' '*::argument:->rest' && return
  [[ $state == rest ]] && (( $+functions[{}_$line[1]] )) && {}_$line[1])sh",
                 gathered, body, zsh_function(command.words), zsh_function(command.words));
    }
    text += fmt("\n{}() {{\n{}\n}}\n", zsh_function(command.words), body);
  }
  return text + "\n_voxport \"$@\"\n";
}

std::string fish_completions(const CommandGrammar& program) {
  std::string text = fmt(R"sh(function __voxport_in
    set -l typed voxport
    for word in (commandline -opc)[2..-1]
        contains -- "$typed $word" {}
        and set typed "$typed $word"
    end
    test "$typed" = "$argv"
end

complete -c voxport -f
)sh",
                         quoted_commands(program, " "));
  for (const TypedCommand& command : all_commands(program)) {
    const std::string start = fmt("complete -c voxport -n '__voxport_in {}'", command.words);
    for (const CommandGrammar& each : command.grammar->commands) {
      text += fmt("{} -a {} -d {}\n", start, each.name, shell_word(each.help));
    }
    for (const FlagGrammar& flag : command.grammar->flags) {
      if (const std::string rule = fish_rule(flag); !rule.empty()) text += start + rule + "\n";
    }
  }
  return text;
}

}  // namespace voxport
