#include "cli/spelling.h"

#include <algorithm>

#include "api/options.h"
#include "base/ascii.h"
#include "cli/grammar.h"

namespace voxport {
namespace {

std::optional<std::string> as_flag(std::string_view name, std::string_view value) {
  const auto with_value = [&](const std::string& flag) { return value.empty() ? flag : fmt("{} {}", flag, value); };
  for (const NamedTable& named : option_tables()) {
    const Option* option = named.table->find(name);
    if (option == nullptr) continue;
    if (option->type == OptionType::flag) return long_flag(*option);
    return with_value(option->letter != 0 ? fmt("-{}", option->letter) : long_flag(*option));
  }
  // A command's own, such as `output`.
  const std::string wanted = long_flag({.name = std::string(name)});
  static const CommandGrammar program = program_grammar();
  for (const CommandGrammar& command : program.commands) {
    for (const FlagGrammar& flag : command.flags) {
      if (flag.names.back() == wanted) return with_value(flag.names.front());
    }
  }
  return std::nullopt;
}

}  // namespace

std::string long_flag(const Option& option) {
  const std::string name = option.flag_name.empty() ? replace_all(option.name, "_", "-") : option.flag_name;
  return (option.is_on_by_default() ? "--no-" : "--") + name;
}

std::string with_flags(std::string_view message) { return spell_options(message, as_flag); }

std::string shell_word(std::string_view text) {
  const auto is_plain = [](char c) {
    return is_ascii_letter_or_digit(c) || std::string_view("./_-+").find(c) != std::string_view::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return std::string(text);
  return fmt("'{}'", replace_all(text, "'", R"('\'')"));
}

}  // namespace voxport
