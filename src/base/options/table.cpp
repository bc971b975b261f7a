#include "base/options/table.h"

#include <algorithm>

#include "base/bytes.h"
#include "base/files/json_string.h"
#include "base/hash.h"
#include "base/spelling.h"

namespace voxport {
namespace {

// A parser's own message need not say which option it was reading.
void set_value(const Option& option, void* options, std::string_view value) {
  try {
    option.set(options, option.normalized(value));
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::usage || !error.option().empty()) throw;
    fail_option(option.name, "`{}`: {}", option.name, error.what());
  }
}

// Each table still checks its own range.
void merge(Option& into, const Option& other) {
  require(into.is_ability && into.type == other.type && into.is_list == other.is_list &&
              into.defaults == other.defaults && into.names_file == other.names_file,
          "the option {} is declared twice, in different ways", other.name);
  if (into.default_in_words != other.default_in_words) {
    const bool is_first = !into.heading.empty();
    into.default_in_words = fmt("{}{}, {} for {}", into.default_in_words, is_first ? " for " + into.offered_by : "",
                                other.default_in_words, other.offered_by);
  }
  into.heading.clear();
  into.offered_by += " and " + other.offered_by;
  into.least = std::min(into.least, other.least);
  into.most = std::max(into.most, other.most);
  into.changes_result |= other.changes_result;
  into.is_restricted |= other.is_restricted;
}

}  // namespace

std::vector<std::string> OptionRows::names() const {
  std::vector<std::string> all(rows_.size());
  std::ranges::transform(rows_, all.begin(), &Option::name);
  return all;
}

const Option* OptionRows::find(std::string_view name) const {
  const auto found = std::ranges::find(rows_, name, &Option::name);
  return found == rows_.end() ? nullptr : &*found;
}

void OptionRows::append(Option option) {
  require(find(option.name) == nullptr, "the option {} is declared twice", option.name);
  rows_.push_back(std::move(option));
}

void OptionRows::put_under(std::string_view heading) {
  for (Option& option : rows_) {
    if (option.heading.empty()) option.heading = heading;
  }
}

void OptionRows::append_by_name(const OptionRows& other, const Slot& slot) {
  for (Option option : other.rows()) {
    option.is_ability = true;
    if (option.offered_by.empty()) option.offered_by = option.heading;
    if (const auto same = std::ranges::find(rows_, option.name, &Option::name); same != rows_.end()) {
      merge(*same, option);
      continue;
    }
    option.set = [slot, row = option](void* options, std::string_view value) {
      OptionValues& values = slot(options)[row.name];
      if (!row.is_list) values.clear();
      if (!value.empty()) values.emplace_back(value);
      if (values.empty() || values == row.defaults) slot(options).erase(row.name);
    };
    option.get = [slot, name = option.name, defaults = option.defaults](const void* options) {
      const NamedOptions& given = slot(const_cast<void*>(options));
      const auto found = given.find(name);
      return found == given.end() ? defaults : found->second;
    };
    rows_.push_back(std::move(option));
  }
}

void OptionRows::read_into(void* options, const NamedOptions& given) const {
  for (const auto& [name, values] : given) {
    const Option* option = find(name);
    if (option == nullptr) {
      const std::string nearest = nearest_name(name, names());
      fail_option(name, "there is no option '{:.60}'{}", name,
                  nearest.empty() ? "" : fmt("; did you mean `{}`?", nearest));
    }
    const size_t first = option->is_list || values.empty() ? 0 : values.size() - 1;
    for (const std::string& value : std::span(values).subspan(first)) set_value(*option, options, value);
  }
}

NamedOptions OptionRows::changed_in(const void* options, bool (*counts)(const Option&)) const {
  NamedOptions changed;
  for (const Option& option : rows_) {
    if (!counts(option)) continue;
    if (OptionValues values = option.get(options); values != option.defaults) changed[option.name] = std::move(values);
  }
  return changed;
}

void OptionRows::check_values(const NamedOptions& changed) const {
  for (const auto& [name, values] : changed) {
    for (const std::string& value : values) find(name)->normalized(value);
  }
}

std::string OptionRows::key_of(const NamedOptions& changed) const {
  std::string key;
  for (const auto& [name, values] : changed) {
    key += name;
    for (const std::string& value : values) {
      const Option& option = *find(name);
      const size_t path = option.has_name ? value.find('=') + 1 : 0;
      key += " " + (option.names_file
                        ? value.substr(0, path) + Hasher().add(Bytes::map(value.substr(path)).view()).finish()
                        : json_string(value));
    }
    key += '\n';
  }
  return key;
}

NamedOptions parse_named_options(std::span<const std::string> assignments) {
  NamedOptions named;
  for (const std::string& assignment : assignments) {
    const size_t sign = assignment.find('=');
    if (sign == std::string::npos) fail_usage("an option by name is NAME=VALUE, not '{:.60}'", assignment);
    named[assignment.substr(0, sign)].push_back(assignment.substr(sign + 1));
  }
  return named;
}

std::string spell_options(std::string_view message, const SpellOption& spell) {
  std::string spelled;
  for (size_t open = 0; (open = message.find('`')) != std::string_view::npos;) {
    const size_t close = message.find('`', open + 1);
    if (close == std::string_view::npos) break;
    const std::string_view mention = message.substr(open + 1, close - open - 1);
    const size_t sign = std::min(mention.find('='), mention.size());
    const auto own = spell(mention.substr(0, sign), mention.substr(std::min(sign + 1, mention.size())));
    // A stray backtick, as in a file's name, must not pair with the one that opens a mention.
    spelled += own ? fmt("{}{}", message.substr(0, open), *own) : message.substr(0, close);
    message.remove_prefix(own ? close + 1 : close);
  }
  return spelled.append(message);
}

}  // namespace voxport
