// One option: its name and meaning, the values that it takes, and the field that holds it.
//
//   option("beam_size", &RecognitionOptions::beam_size, "Beam size; larger is slower").range(1, 32)
//
// Every front passes values as text, the way that they are typed on a command line.
#pragma once

#include <charconv>
#include <functional>
#include <limits>
#include <map>
#include <optional>

#include "base/error.h"

namespace voxport {

using OptionValues = std::vector<std::string>;
// Only a list uses more than its last value.
using NamedOptions = std::map<std::string, OptionValues, std::less<>>;

enum class OptionType : uint8_t { flag, integer, number, text };

struct Option {
  // The one way in which this value is written, such as "true" for "1". Throws unless it is of the type and in range.
  std::string normalized(std::string_view value) const;
  // Of a flag: whether it is on unless it is turned off.
  bool is_on_by_default() const { return type == OptionType::flag && defaults == OptionValues{"true"}; }
  // The help, with the models that have the option, its range, and its default in brackets.
  std::string description() const;

  std::string name;
  std::string help;
  OptionType type = OptionType::text;
  bool is_list = false;
  double least = -std::numeric_limits<double>::infinity();
  double most = std::numeric_limits<double>::infinity();
  OptionValues defaults;

  // See OptionRow for these.
  bool changes_result = true;
  bool names_file = false;
  bool has_name = false;
  bool is_restricted = false;
  bool is_ability = false;
  std::string offered_by;
  std::string placeholder;
  std::string default_in_words;
  std::vector<std::string> choices;
  std::string heading;
  char letter = 0;
  std::string flag_name;

  // The first argument is the struct that has the field. `set` adds to a list.
  std::function<void(void*, std::string_view)> set;
  std::function<OptionValues(const void*)> get;
};

// An option of the struct Options, while it is being declared.
template <class Options>
struct OptionRow {
  OptionRow& range(double least, double most = std::numeric_limits<double>::infinity()) {
    return with(option.least, least).with(option.most, most);
  }
  // For a row with a `set` of its own: it may be given several times.
  OptionRow& list() { return with(option.is_list, true); }
  // Outputs that were made with another value still count as finished.
  OptionRow& same_result() { return with(option.changes_result, false); }
  // A server never takes it from a request, as where it could make a job as costly as a client likes.
  OptionRow& restricted() { return with(option.is_restricted, true); }
  // It names a local file, or may do so. A resume key has the file's content.
  OptionRow& file() { return with(option.names_file, true).restricted(); }
  // The same, for values of the form NAME=FILE.
  OptionRow& named_file() { return with(option.has_name, true).file().placeholder("NAME=FILE"); }
  // Only a model whose capabilities list it honours it. `models` says which do, if that is not most of them.
  OptionRow& ability(std::string models = {}) {
    return with(option.is_ability, true).with(option.offered_by, std::move(models));
  }

  // For the help and the completions: what stands for the value, and the default if its value would not tell.
  OptionRow& placeholder(std::string word) { return with(option.placeholder, std::move(word)); }
  OptionRow& by_default(std::string words) { return with(option.default_in_words, std::move(words)); }
  OptionRow& heading(std::string text) { return with(option.heading, std::move(text)); }
  template <class Names>
  OptionRow& choices(const Names& names) {
    return with(option.choices, OptionValues(std::begin(names), std::end(names)));
  }
  // For command lines: a short form, and a long one that differs from the name.
  OptionRow& letter(char short_form) { return with(option.letter, short_form); }
  OptionRow& flag_name(std::string long_form) { return with(option.flag_name, std::move(long_form)); }

  Option option;

 private:
  template <class Field>
  OptionRow& with(Field& field, Field value) {
    field = std::move(value);
    return *this;
  }
};

// How a field of each type takes a normalized value, and gives its values back.
template <class Field>
struct OptionField {
  static void describe(Option& option) {
    if constexpr (std::is_same_v<Field, bool>) {
      option.type = OptionType::flag;
    } else if constexpr (std::is_arithmetic_v<Field>) {
      option.type = std::is_integral_v<Field> ? OptionType::integer : OptionType::number;
    }
    option.names_file = option.is_restricted = std::is_same_v<Field, fs::path>;
  }

  static void set(Field& field, std::string_view value) {
    if constexpr (std::is_same_v<Field, bool>) {
      field = value == "true";
    } else if constexpr (std::is_integral_v<Field>) {
      if (std::from_chars(value.data(), value.data() + value.size(), field).ec != std::errc()) {
        fail_usage("{} is out of range", value);
      }
    } else if constexpr (std::is_floating_point_v<Field>) {
      field = *parse_number(value);
    } else {
      field = value;
    }
  }

  static OptionValues get(const Field& field) {
    if constexpr (std::is_enum_v<Field>) {
      return {std::string(name_of(field))};
    } else {
      std::string text = fmt("{}", field);
      return text.empty() ? OptionValues() : OptionValues{std::move(text)};
    }
  }
};

template <class Value>
struct OptionField<std::optional<Value>> {
  static void describe(Option& option) { OptionField<Value>::describe(option); }
  static void set(std::optional<Value>& field, std::string_view value) {
    OptionField<Value>::set(field.emplace(), value);
  }
  static OptionValues get(const std::optional<Value>& field) {
    return field ? OptionField<Value>::get(*field) : OptionValues();
  }
};

template <class Item>
struct OptionField<std::vector<Item>> {
  static void describe(Option& option) {
    OptionField<Item>::describe(option);
    option.is_list = true;
  }
  static void set(std::vector<Item>& field, std::string_view value) {
    OptionField<Item>::set(field.emplace_back(), value);
  }
  static OptionValues get(const std::vector<Item>& field) {
    OptionValues values;
    for (const Item& item : field) {
      for (std::string& value : OptionField<Item>::get(item)) values.push_back(std::move(value));
    }
    return values;
  }
};

// Each value is KEY=VALUE.
template <>
struct OptionField<std::map<std::string, std::string>> {
  static void describe(Option& option) { option.is_list = true; }
  static void set(std::map<std::string, std::string>& field, std::string_view value);
  static OptionValues get(const std::map<std::string, std::string>& field);
};

// A text option that is more than one field's value.
template <class Options>
OptionRow<Options> option(const std::string& name, const std::string& help, void (*set)(Options&, std::string_view),
                          OptionValues (*get)(const Options&)) {
  return {{.name = name,
           .help = help,
           .set = [set](void* options, std::string_view value) { set(*static_cast<Options*>(options), value); },
           .get = [get](const void* options) { return get(*static_cast<const Options*>(options)); }}};
}

// A field of any type, which `set` fills from a text.
template <class Options, class Field>
OptionRow<Options> option(const std::string& name, Field Options::* field, const std::string& help,
                          std::type_identity_t<void (*)(Field&, std::string_view)> set) {
  Option row{
      .name = name,
      .help = help,
      .set = [=](void* options, std::string_view value) { set(static_cast<Options*>(options)->*field, value); },
      .get =
          [=](const void* options) { return OptionField<Field>::get(static_cast<const Options*>(options)->*field); }};
  OptionField<Field>::describe(row);
  row.type = OptionType::text;
  return {std::move(row)};
}

// A bool, a number, a string or a path; an optional one; or a vector of them.
template <class Options, class Field>
OptionRow<Options> option(const std::string& name, Field Options::* field, const std::string& help) {
  OptionRow<Options> row = option(name, field, help, &OptionField<Field>::set);
  OptionField<Field>::describe(row.option);
  return row;
}

}  // namespace voxport
