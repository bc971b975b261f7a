#include "checkpoint/config/config.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "checkpoint/samples.h"

namespace voxport {
namespace {

Config json(std::string_view text) { return Config::parse_json(text, "config.json"); }
Config yaml(std::string_view text) { return Config::parse_yaml(text, "config.yaml"); }

TEST(Config, GivesTypedValuesAndFallbacks) {
  const Config config = json(R"({"z": 1, "a": {"rate": 16000.0, "eps": 1e-5, "on": true, "k": [3, -5]}, "no": null})");
  EXPECT_THAT(config.keys(), ElementsAre("z", "a", "no"));
  EXPECT_EQ(config["a"]["rate"].size(), 16000);
  EXPECT_EQ(config["a"]["eps"].number(), 1e-5);
  EXPECT_TRUE(config["a"]["on"].boolean());
  EXPECT_THAT(config["a"]["k"].integers(), ElementsAre(3, -5));
  EXPECT_TRUE(config.has("no"));
  EXPECT_FALSE(config["no"]);
  EXPECT_EQ(config["no"].integer_or(7), 7);
  EXPECT_EQ(config["z"]["below"]["further"].text_or("fallback"), "fallback");
  EXPECT_FALSE(Config()["anything"]);
}

TEST(Config, ErrorsNameTheFileAndTheKey) {
  const Config a = json(R"({"a": {"k": [3, 0.5], "zero": 0, "big": 18446744073709551615, "s": "x"}})")["a"];
  EXPECT_EQ(error_of([&] { a["k"].integers(); }), "config.json: a.k[1] is 0.5; expected an integer");
  EXPECT_EQ(error_of([&] { a["b"]["c"].text(); }), "config.json: a.b.c is missing; expected text");
  EXPECT_THAT(error_of([&] { a["zero"].size(); }), HasSubstr("a.zero is 0; expected an integer from 1"));
  EXPECT_THAT(error_of([&] { a["big"].integer(); }), HasSubstr("expected an integer"));
  EXPECT_THAT(error_of([&] { a["s"].boolean_or(true); }), HasSubstr("a.s is \"x\"; expected true or false"));
}

TEST(Config, ExpectRefusesOtherValuesByName) {
  const Config config = yaml("window: hann\ncontext: [-1, -1]\nscale: 1.0\nflag: true\nunset: null\n");
  config["window"].expect({"hamming", "hann"});
  config["context"].expect({"[-1,-1]"});
  config["scale"].expect({"1"});
  config["flag"].expect({"true"});
  config["unset"].expect({});
  config["absent"].expect({"x"});
  EXPECT_EQ(error_of([&] { config["window"].expect({"povey", "hamming"}); }),
            "config.yaml: window is \"hann\", which is not supported; expected povey or hamming");
  EXPECT_THAT(error_of([&] { config["flag"].expect({}); }), HasSubstr("flag is true, but that setting is not"));
}

TEST(Json, ReadsWhatPythonAndEditorsWrite) {
  const Config config = json("\xEF\xBB\xBF{\"a\": 1,\r\n\"s\": \"\\\"NaN\", \"v\": [null, NaN, -Infinity], \"a\": 2}");
  EXPECT_THAT(config.keys(), ElementsAre("a", "s", "v"));
  EXPECT_EQ(config["a"].integer(), 2);
  EXPECT_EQ(config["s"].text(), "\"NaN");
  const std::vector<Config> values = config["v"].items();
  EXPECT_FALSE(values.at(0));
  EXPECT_TRUE(std::isnan(values.at(1).number()));
  EXPECT_EQ(values.at(2).number(), -INFINITY);
}

TEST(Json, ReadsAVocabularyOfRealSize) {
  std::string text = "{";
  for (int id = 0; id < 150'000; ++id) text += fmt("\"piece{}\": {},", id, id);
  text.back() = '}';
  const auto entries = json(text).entries();
  ASSERT_EQ(entries.size(), 150'000);
  EXPECT_EQ(entries.back().first, "piece149999");
  EXPECT_EQ(entries.back().second.integer(), 149'999);
}

TEST(Json, RefusesWhatIsBrokenOrEndless) {
  EXPECT_THAT(error_of([] { json("{\n\"a\": }"); }), HasSubstr("config.json: not valid JSON: parse error at line 2"));
  EXPECT_THAT(error_of([] { json(" "); }), HasSubstr("empty"));
  EXPECT_TRUE(json(repeated("[", 100) + repeated("]", 100)).is_list());
  EXPECT_THAT(error_of([] { json(std::string(1'000'000, '[')); }), HasSubstr("more than 100 levels"));
}

TEST(Yaml, AgreesWithOmegaConf) {
  const Config actual = yaml(content_of("settings.yaml"));
  const Config expected = json(content_of("settings.json"));
  ASSERT_EQ(actual.keys(), expected.keys());
  // As text, in which 5 is not 5.0.
  for (const auto& [key, value] : expected.entries()) EXPECT_EQ(actual[key].json().dump(), value.json().dump());
  EXPECT_EQ(actual["numbers"].items().back().number(), -INFINITY);
}

TEST(Yaml, LeavesReferencesThatLeadNowhere) {
  const Config config = yaml("a: ${b}\nb: ${a}\nc: ${no.such}\nd: ${oc.env:HOME}\ne:\n  f: ${e}\ng: x${g}\n");
  EXPECT_EQ(config.json().dump(),
            R"({"a":"${b}","b":"${a}","c":"${no.such}","d":"${oc.env:HOME}","e":{"f":"${e}"},"g":"x${g}"})");
}

TEST(Yaml, RefusesWhatIsBrokenOrEndless) {
  EXPECT_THAT(error_of([] { yaml("a: 1\nb: [2"); }), HasSubstr("config.yaml: not valid YAML: line"));
  EXPECT_THAT(error_of([] { yaml(std::string(9'000'000, ' ')); }), HasSubstr("more than a YAML file may have"));
  for (const std::string& text :
       {std::string(1'000'000, '['), repeated("- ", 2000), repeated("[", 101) + repeated("]", 101),
        std::string("&a [*a]"), std::string("&a {<<: *a}")}) {
    EXPECT_THAT(error_of([&] { yaml(text); }), HasSubstr("more than 100 levels"));
  }
}

TEST(Yaml, BoundsWhatAliasesAndReferencesExpandTo) {
  const std::string seed = fmt("k0: &k0 {}\n", std::string(2000, 'x'));
  for (const std::string_view pair : {"[*@, *@]", "['${@}', '${@}']", "${@}${@}"}) {
    std::string text = seed;
    for (int i = 1; i < 40; ++i) text += fmt("k{0}: &k{0} {1}\n", i, replace_all(pair, "@", fmt("k{}", i - 1)));
    EXPECT_THAT(error_of([&] { yaml(text); }), HasSubstr("expands to more than 64 MB")) << pair;
  }
}

TEST(PickledSettings, ArePlainTrees) {
  for (const char* name : {"training/settings-2.ckpt", "training/settings-5.ckpt"}) {
    const Config settings = open_quietly(sample(name)).inner_settings();
    EXPECT_THAT(settings.keys(), ElementsAre("cfg", "part", "hyper_parameters", "trap"));
    EXPECT_EQ(settings["cfg"].json().dump(),
              R"({"rate":8000,"labels":[" ","я"],"front":{"rate":8000,"eps":1e-05,"on":true,"path":"???"},)"
              R"("head":{"labels":[" ","я"],"norm":null}})");
    EXPECT_EQ(settings["part"]["front"]["rate"].integer(), 16000);
    EXPECT_EQ(settings["hyper_parameters"].json().dump(),
              R"({"model_name":"v2_ctc","args":{"seed":-1099511627776,"circle":[1,null]}})");
  }
  EXPECT_FALSE(open_quietly(sample("weights/plain.safetensors")).inner_settings());
}

}  // namespace
}  // namespace voxport
