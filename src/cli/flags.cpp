// The only file that includes CLI11, and it includes little else: it is slow to compile, and so is seldom compiled.
#include "cli/flags.h"

#include <CLI/CLI.hpp>

#include "base/error.h"
#include "base/spelling.h"
#include "base/version.h"
#include "cli/grammar.h"
#include "cli/spelling.h"

namespace voxport {
namespace {

// Last word first, without the program's name. CLI11 would take a folder called "[2024]" for a list.
std::vector<std::string> for_cli11(std::span<const char* const> words) {
  std::vector<std::string> reversed(words.rbegin(), words.rend());
  if (!reversed.empty()) reversed.pop_back();
  std::error_code unreadable;
  for (std::string& word : reversed) {
    if (word.starts_with('[') && word.ends_with(']') && fs::exists(word, unreadable)) word.insert(0, "./");
  }
  return reversed;
}

std::string typed_command(const CLI::App& app) {
  std::string words = app.get_name();
  for (auto next = app.get_subcommands(); !next.empty(); next = next[0]->get_subcommands()) {
    words += " " + next[0]->get_name();
  }
  return words;
}

// The first word that nothing took, if it is like a flag or a command that was possible, and what it is like.
std::optional<std::string> likely_slip(const CLI::App& app) {
  const CLI::App* command = &app;
  while (!command->get_subcommands().empty()) command = command->get_subcommands()[0];
  std::vector<std::string> flags;
  for (const CLI::Option* option : command->get_options()) {
    flags.insert(flags.end(), option->get_lnames().begin(), option->get_lnames().end());
  }
  std::vector<std::string> commands;
  for (const CLI::App* each : command->get_subcommands({})) commands.push_back(each->get_name());

  for (const std::string& word : app.remaining(/*recurse=*/true)) {
    const std::string dashes = word.starts_with("--") ? "--" : "";
    const std::string name = word.substr(dashes.size(), word.find('=') - dashes.size());
    const std::string nearest = name.empty() ? "" : nearest_name(name, dashes.empty() ? commands : flags);
    if (!nearest.empty()) return fmt("did not expect {0}{1}; did you mean {0}{2}?", dashes, name, nearest);
  }
  return std::nullopt;
}

std::string placeholder_of(const Option& option) {
  if (!option.placeholder.empty()) return option.placeholder;
  if (option.type == OptionType::text) return option.names_file ? "FILE" : "TEXT";
  return option.type == OptionType::integer ? "N" : "X";
}

std::string help_of(const Option& option) {
  std::string help = with_flags(option.description());
  if (option.is_on_by_default()) return fmt("Do not {}{}", ascii_lower(help.substr(0, 1)), help.substr(1));
  return help;
}

std::vector<std::string> examples_of(const NamedCommand& named) {
  const std::string words = named.parent == nullptr ? named.name : fmt("{} {}", named.parent, named.name);
  std::vector<std::string> examples;
  examples.reserve(named.examples.size());
  for (const std::string& rest : named.examples) examples.emplace_back(trim(fmt("voxport {} {}", words, rest)));
  return examples;
}

// The examples do not go into CLI11's footer, which would break their lines.
std::string help_text(const CLI::App& app, const std::vector<std::string>& examples) {
  if (examples.empty()) return app.help();
  return fmt("{}\n\nEXAMPLES:\n  {}\n", trim(app.help()), join(examples, "\n  "));
}

void declare_program(CLI::App& app) {
  app.name("voxport")->description("Converts speech models and runs them.");
  app.set_version_flag("--version", fmt("voxport {}", version()), "Print the version");
  app.set_help_flag("-h,--help", "Print this help");
  app.footer("Exit status: 0 done, 1 an input or model failed, 2 usage, 3 verification failed, 130 interrupted.");
  app.require_subcommand(0, 1);
  app.option_defaults()->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
}

CLI::App* add_command(CLI::App& app, const NamedCommand& named) {
  return (named.parent == nullptr ? &app : app.get_subcommand(named.parent))->add_subcommand(named.name, named.help);
}

FlagGrammar grammar_of(const CLI::Option& option, FlagChoices& choices) {
  FlagGrammar flag{.kind = option.get_expected_min() > 0 ? option.get_type_name() : "",
                   .help = option.get_description(),
                   .group = option.get_group(),
                   .choices = choices[&option],
                   .positional = option.get_positional(),
                   .required = option.get_required(),
                   .many = option.get_expected_max() > 1};
  for (const std::string& name : option.get_snames()) flag.names.push_back("-" + name);
  for (const std::string& name : option.get_lnames()) flag.names.push_back("--" + name);
  if (flag.positional) flag.names.push_back(option.get_name(/*positional=*/true));
  return flag;
}

using Examples = std::map<const CLI::App*, std::vector<std::string>>;

CommandGrammar grammar_of(const CLI::App& app, FlagChoices& choices, Examples& examples) {
  CommandGrammar command{
      .name = app.get_name(), .help = app.get_description(), .footer = app.get_footer(), .examples = examples[&app]};
  for (const CLI::Option* option : app.get_options()) command.flags.push_back(grammar_of(*option, choices));
  for (const CLI::App* each : app.get_subcommands({})) command.commands.push_back(grammar_of(*each, choices, examples));
  return command;
}

}  // namespace

Flag Flag::required() { return Flag(option_->required()); }
Flag Flag::many() { return Flag(option_->expected(1, -1)->allow_extra_args()); }
Flag Flag::heading(const std::string& text) { return Flag(option_->group(text)); }

void Flags::options(const OptionRows& table, NamedOptions& given, std::initializer_list<std::string_view> except) {
  for (const Option& row : table.rows()) {
    if (std::ranges::count(except, row.name) == 0) option(row, given);
  }
}

Flag Flags::option(const Option& option, NamedOptions& given) {
  const std::string names = (option.letter != 0 ? fmt("-{},", option.letter) : "") + long_flag(option);
  const auto add = [&given, name = option.name](const std::string& value) { given[name].push_back(value); };
  CLI::Option* flag = nullptr;
  if (option.type == OptionType::flag) {
    const bool usual = option.is_on_by_default();
    flag = command_->add_flag_function(
        names, [=](int64_t count) { add((count > 0) != usual ? "true" : "false"); }, help_of(option));
  } else {
    flag = command_->add_option(names, CLI::callback_t(), help_of(option))
               ->each(add)
               ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
               ->type_name(placeholder_of(option));
    // A shell makes many words of *.wav.
    if (option.is_list && option.names_file) Flag(flag).many();
  }
  (*choices_)[flag] = option.choices;
  return option.heading.empty() ? Flag(flag) : Flag(flag).heading(option.heading);
}

Flag Flags::find(const std::string& name) { return Flag(command_->get_option(name)); }

Flag Flags::toggle(const char* names, bool& field, const std::string& help) {
  return Flag(command_->add_flag(names, field, help));
}

Flag Flags::action(const char* names, void (*function)(), const std::string& help) {
  return Flag(command_->add_flag_callback(names, function, help));
}

Flag Flags::text(const char* names, const char* kind, std::string& field, const std::string& help) {
  return Flag(command_->add_option(names, field, help)->type_name(kind));
}

Flag Flags::text(const char* names, const char* kind, std::optional<std::string>& field, const std::string& help) {
  const auto assign = [&field](const std::string& text) { field = text; };
  return Flag(command_->add_option_function<std::string>(names, assign, help)->type_name(kind));
}

Flag Flags::list(const std::string& names, const std::string& kind, std::vector<std::string>& field,
                 const std::string& help) {
  return Flag(command_->add_option(names, CLI::callback_t(), help)
                  ->each([&field](const std::string& word) { field.push_back(word); })
                  ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
                  ->type_name(kind));
}

Invocation parse_command_line(std::span<const char* const> words, std::span<const NamedCommand> commands) {
  CLI::App app;
  declare_program(app);

  // Only the command that is typed is made, and declares its flags.
  Invocation invocation;
  FlagChoices choices;
  std::vector<std::string> examples;
  for (const NamedCommand& named : commands) {
    CLI::App* parser = add_command(app, named);
    parser->preparse_callback([&, parser](size_t) {
      examples = examples_of(named);
      if (named.make == nullptr) return;
      invocation.command = named.make();
      Flags flags(*parser, choices);
      invocation.command->declare(flags);
    });
  }

  try {
    app.parse(for_cli11(words));
  } catch (const CLI::CallForHelp&) {
    return {.text = help_text(app, examples)};
  } catch (const CLI::CallForVersion& version) {
    return {.text = fmt("{}\n", version.what())};
  } catch (const CLI::ParseError& error) {
    // It comes first, since it is often why a required flag is missing.
    if (const auto slip = likely_slip(app)) fail_usage("{} See {} --help", *slip, typed_command(app));
    if (dynamic_cast<const CLI::ExtrasError*>(&error) != nullptr) {
      fail_usage("did not expect {}; see {} --help", join(app.remaining(/*recurse=*/true), " "), typed_command(app));
    }
    fail_usage("{}; see {} --help", error.what(), typed_command(app));
  }
  if (!invocation.command) fail_usage("name a command\n{}", trim(app.help()));
  return invocation;
}

CommandGrammar describe_command_line(std::span<const NamedCommand> commands) {
  CLI::App app;
  declare_program(app);
  std::vector<std::unique_ptr<Command>> made;
  FlagChoices choices;
  Examples examples;
  for (const NamedCommand& named : commands) {
    CLI::App* parser = add_command(app, named);
    examples[parser] = examples_of(named);
    Flags flags(*parser, choices);
    if (named.make != nullptr) made.emplace_back(named.make())->declare(flags);
  }
  return grammar_of(app, choices, examples);
}

}  // namespace voxport
