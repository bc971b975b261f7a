// The options of one struct, declared once. Flags, help, completions, the server's fields, Python's keywords, range
// checks and resume keys all come from such tables.
#pragma once

#include <span>

#include "base/options/option.h"

namespace voxport {

// A table, whatever its struct.
class OptionRows {
 public:
  const std::vector<Option>& rows() const { return rows_; }
  std::vector<std::string> names() const;
  // Null if there is none.
  const Option* find(std::string_view name) const;

 protected:
  using Slot = std::function<NamedOptions&(void*)>;

  void append(Option option);
  void put_under(std::string_view heading);
  void append_by_name(const OptionRows& other, const Slot& slot);
  void read_into(void* options, const NamedOptions& given) const;
  NamedOptions changed_in(const void* options, bool (*counts)(const Option&)) const;
  std::string key_of(const NamedOptions& changed) const;
  void check_values(const NamedOptions& changed) const;

 private:
  std::vector<Option> rows_;
};

template <class Options>
class OptionTable : public OptionRows {
 public:
  OptionTable() = default;
  OptionTable(std::initializer_list<OptionRow<Options>> rows) { add(rows); }

  OptionTable& add(std::initializer_list<OptionRow<Options>> rows) {
    const Options usual{};
    for (const OptionRow<Options>& row : rows) {
      Option option = row.option;
      option.defaults = option.get(&usual);
      append(std::move(option));
    }
    return *this;
  }

  // The options of a member that has a table of its own.
  template <class Part>
  OptionTable& include(Part Options::* part, const OptionTable<Part>& table) {
    for (Option option : table.rows()) {
      option.set = [part, set = option.set](void* options, std::string_view value) {
        set(&(static_cast<Options*>(options)->*part), value);
      };
      option.get = [part, get = option.get](const void* options) {
        return get(&(static_cast<const Options*>(options)->*part));
      };
      append(std::move(option));
    }
    return *this;
  }

  // The options of a struct that this one does not know, such as a family's. Their values are kept in `slot`, for
  // that table to read. They are abilities of the models that its heading names. Two tables may have the same option.
  OptionTable& include_by_name(NamedOptions Options::* slot, const OptionRows& table) {
    append_by_name(table, [slot](void* options) -> NamedOptions& { return static_cast<Options*>(options)->*slot; });
    return *this;
  }

  // Gives the rows that have none a heading in the help.
  OptionTable& heading(std::string_view text) {
    put_under(text);
    return *this;
  }

  // Throws a usage error, which carries the option's name, for an unknown name or a bad value.
  Options read(const NamedOptions& given, Options options = {}) const {
    read_into(&options, given);
    return options;
  }
  // The same checks, for a struct that was filled in another way.
  void check(const Options& options) const { check_values(changed(options)); }

  // Those that are not at their defaults.
  NamedOptions changed(const Options& options) const {
    return changed_in(&options, [](const Option&) { return true; });
  }
  // Of those, the ones that name files, and the ones that change the result.
  NamedOptions files(const Options& options) const {
    return changed_in(&options, [](const Option& option) { return option.names_file; });
  }
  NamedOptions affecting_result(const Options& options) const {
    return changed_in(&options, [](const Option& option) { return option.changes_result; });
  }
  // Differs wherever the result may. An option adds nothing at its default, so a new one outdates no output.
  std::string resume_key(const Options& options) const { return key_of(affecting_result(options)); }
};

// From texts of the form NAME=VALUE. A list's name comes once for each of its items.
NamedOptions parse_named_options(std::span<const std::string> assignments);

// Rewrites the options that a message names, as `name` or `name=value`, in a front's own way. `spell` returns nothing
// for a name that is no option's, which then stays as it is.
using SpellOption = std::function<std::optional<std::string>(std::string_view name, std::string_view value)>;
std::string spell_options(std::string_view message, const SpellOption& spell);

}  // namespace voxport
