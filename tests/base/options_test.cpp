#include <random>

#include "base/options/table.h"
#include "support/support.h"

namespace voxport {
namespace {

using testing::AllOf;
using testing::HasSubstr;

struct Own {
  std::optional<int64_t> depth;
  bool smooth = true;
};

struct Inner {
  double gain = 1;
  std::vector<std::string> names;
  NamedOptions family;
};

struct Outer {
  Inner inner;
  uint64_t seed = 0;
  int8_t threads = 0;
  std::string title;
};

const OptionTable<Own>& own_table() {
  static const auto table = OptionTable<Own>{option("depth", &Own::depth, "How deep").range(1, 9),
                                             option("smooth", &Own::smooth, "Smooth it")}
                                .heading("Toy");
  return table;
}

OptionTable<Outer> outer_table() {
  const auto inner =
      OptionTable<Inner>{option("gain", &Inner::gain, "The gain").range(0, 2), option("names", &Inner::names, "Names")}
          .include_by_name(&Inner::family, own_table());
  return OptionTable<Outer>{option("seed", &Outer::seed, "The seed").range(0),
                            option("threads", &Outer::threads, "Threads").same_result(),
                            option("title", &Outer::title, "The title")}
      .include(&Outer::inner, inner);
}

TEST(Options, FillNestedStructsAndKeepAFamilysOwnByName) {
  const Outer read = outer_table().read({{"gain", {"9", "0.50"}},
                                         {"names", {"a", "b"}},
                                         {"seed", {"18446744073709551615"}},
                                         {"depth", {"03"}},
                                         {"smooth", {"TRUE"}}});
  EXPECT_EQ(read.inner.gain, 0.5);
  EXPECT_THAT(read.inner.names, testing::ElementsAre("a", "b"));
  EXPECT_EQ(read.seed, UINT64_MAX);
  EXPECT_EQ(read.inner.family, (NamedOptions{{"depth", {"3"}}}));
  EXPECT_EQ(own_table().read(read.inner.family).depth, 3);
  EXPECT_EQ(outer_table().find("depth")->offered_by, "Toy");
}

TEST(Options, ABadValueIsAUsageErrorThatCarriesItsName) {
  for (const auto& [name, value] : std::vector<std::pair<std::string, std::string>>{{"gain", "2.5"},
                                                                                    {"gain", "nan"},
                                                                                    {"gain", ""},
                                                                                    {"seed", "-1"},
                                                                                    {"seed", "1.5"},
                                                                                    {"seed", "18446744073709551616"},
                                                                                    {"threads", "128"},
                                                                                    {"smooth", "yes"},
                                                                                    {"depth", "10"},
                                                                                    {"gian", "1"}}) {
    try {
      outer_table().read({{name, {value}}});
      ADD_FAILURE() << name << '=' << value;
    } catch (const Error& error) {
      EXPECT_EQ(error.kind(), ErrorKind::usage);
      EXPECT_EQ(error.option(), name);
    }
  }
  EXPECT_THAT(error_of([] { outer_table().read({{"gian", {"1"}}}); }), HasSubstr("did you mean `gain`?"));
  EXPECT_THAT(error_of([] { outer_table().check({.inner = {.gain = 3}}); }), HasSubstr("from 0 to 2, not 3"));
}

TEST(Options, KeysAreEqualJustWhereTheValuesThatChangeTheResultAre) {
  const OptionTable<Outer> table = outer_table();
  const NamedOptions pool = {
      {"gain", {"1", "1.0", "0.5"}},     {"seed", {"0", "7"}},    {"names", {"a", "a b", "a\" \"b", "b"}},
      {"title", {"", "x\nseed 7", "x"}}, {"threads", {"1", "2"}}, {"smooth", {"1", "0"}}};
  std::mt19937 random(1);
  std::map<std::string, NamedOptions> seen;
  for (int round = 0; round < 2000; ++round) {
    NamedOptions given;
    for (const auto& [name, values] : pool) {
      for (size_t count = random() % 3; count > 0; --count) given[name].push_back(values[random() % values.size()]);
    }
    const Outer options = table.read(given);
    const NamedOptions counted = table.affecting_result(options);
    ASSERT_EQ(table.changed(table.read(table.changed(options))), table.changed(options));
    ASSERT_FALSE(counted.contains("threads"));
    ASSERT_EQ(seen.try_emplace(table.resume_key(options), counted).first->second, counted);
  }
  EXPECT_EQ(seen.at(""), NamedOptions());
  EXPECT_GT(seen.size(), 100);
}

TEST(Options, TwoFamiliesMayShareOneButMayNotHideAnother) {
  OptionTable<Inner> table{option("gain", &Inner::gain, "The gain")};
  const auto other = OptionTable<Own>{option("depth", &Own::depth, "How deep").range(0, 5)}.heading("Other");
  table.include_by_name(&Inner::family, own_table()).include_by_name(&Inner::family, other);
  EXPECT_THAT(table.find("depth")->description(), AllOf(HasSubstr("Toy and Other"), HasSubstr("from 0 to 9")));
  const OptionTable<Own> clash{option("gain", &Own::depth, "Another gain")};
  EXPECT_THAT(error_of([&] { table.include_by_name(&Inner::family, clash); }), HasSubstr("gain is declared twice"));
}

TEST(Options, OnlyTheNamesOfOptionsAreSpelledAgain) {
  const auto spell = [](std::string_view name, std::string_view value) {
    return name == "gain" ? std::optional(fmt("<{}>", value)) : std::nullopt;
  };
  EXPECT_EQ(spell_options("a`b.wav: give `gain=2`, not `git lfs` or `gain` `", spell),
            "a`b.wav: give <2>, not `git lfs` or <> `");
}

}  // namespace
}  // namespace voxport
