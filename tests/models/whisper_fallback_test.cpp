// Whisper's loop over graphs that say what a script tells them to.
#include <cmath>

#include "models/options.h"
#include "models/parity.h"
#include "models/whisper/recognizer.h"
#include "models/whisper/vocabulary/tokens.h"
#include "text/tokenizers/byte_bpe.h"

namespace voxport {
namespace {

using testing::IsEmpty;

constexpr int64_t kPositions = 100;
constexpr int64_t kEnglish = 258;
constexpr int64_t kArabic = 259;
constexpr int64_t kGerman = 260;
// Each byte is a token.
const whisper::SpecialTokens kSpecial{.count = 267 + kPositions + 1,
                                      .end = 256,
                                      .start = 257,
                                      .no_timestamps = 266,
                                      .space = ' ',
                                      .languages = {{"en", kEnglish}, {"ar", kArabic}, {"de", kGerman}}};
const std::string kLoop = "again again again again again again again again again again again";

struct Attempt {
  std::string text;
  bool sure = true;     // If not, any other letter is nearly as likely as the one meant.
  float rivals = -100;  // Else their logit.
};

struct Script {
  std::vector<Attempt> attempts;
  double no_speech = 0.01;
  std::map<int64_t, float> languages{{kEnglish, 1}};
  // Of the decoder without sound.
  bool expects_language = true;
  float timestamp_odds = 0.5;
  std::map<std::string, std::string> metadata;

  std::vector<std::vector<int64_t>> prompts;  // Of the attempts that were made.
  std::vector<int64_t> said;                  // In the last.
  bool probed = false;
};

class ScriptedSession final : public Session {
 public:
  using Run = std::function<Tensor(const std::vector<Tensor>&)>;
  ScriptedSession(std::vector<Port> inputs, Port output, std::map<std::string, std::string> metadata, Run run)
      : inputs_(std::move(inputs)), outputs_{std::move(output)}, metadata_(std::move(metadata)), run_(std::move(run)) {}

  const std::vector<Port>& inputs() const override { return inputs_; }
  const std::vector<Port>& outputs() const override { return outputs_; }
  const std::map<std::string, std::string>& metadata() const override { return metadata_; }

 private:
  void execute(const std::vector<Tensor>& inputs, std::vector<Tensor>& outputs) const override {
    outputs[0] = run_(inputs);
  }

  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  std::map<std::string, std::string> metadata_;
  Run run_;
};

Tensor decoder_step(Script& script, std::span<const int64_t> fed, bool has_audio) {
  const Tensor result = Tensor::zeros(DType::f32, {1, 1, kSpecial.count});
  const std::span<float> logits = result.values<float>();
  std::ranges::fill(logits, -100.0F);
  if (!has_audio) {
    if (fed.size() == 1 && script.expects_language) logits[kEnglish] = 10;
    logits[kSpecial.no_timestamps] = 0;
    logits[kSpecial.first_timestamp()] = std::log(script.timestamp_odds);
    return result;
  }
  // The start token comes alone first, for the language and the silence, and then with the rest of the prompt.
  if (fed[0] == kSpecial.start && !std::exchange(script.probed, !script.probed)) {
    for (const auto& [token, share] : script.languages) logits[token] = std::log(share * (1 - script.no_speech));
    logits[kSpecial.no_speech()] = static_cast<float>(std::log(script.no_speech));
    return result;
  }
  if (fed[0] == kSpecial.start) {
    script.prompts.emplace_back(fed.begin(), fed.end());
    script.said.clear();
    logits[kSpecial.first_timestamp()] = logits[kSpecial.no_timestamps] = 0;
    return result;
  }
  script.said.push_back(fed[0]);
  const Attempt& attempt = script.attempts.at(script.prompts.size() - 1);
  const size_t next = script.said.size() - 1;
  if (next < attempt.text.size()) {
    std::ranges::fill(logits.subspan('a', 26), attempt.sure ? attempt.rivals : -0.1F);
    logits[attempt.text[next]] = 0;
  } else {
    const bool closes = next == attempt.text.size() && script.said[0] != kSpecial.no_timestamps;
    logits[closes ? kSpecial.first_timestamp() + 50 : kSpecial.end] = 0;
  }
  return result;
}

class ScriptedGraphs final : public GraphSource {
 public:
  explicit ScriptedGraphs(Script& script) : script_(&script) {}

  bool has_graph(std::string_view /*ending*/) const override { return true; }
  bool has_file(std::string_view /*ending*/) const override { return true; }
  const Engine& engine() const override { return test_engine(); }

  Bytes file(std::string_view /*ending*/) const override {
    std::vector<std::string> bytes;
    bytes.reserve(kSpecial.end);
    for (int byte = 0; byte < kSpecial.end; ++byte) bytes.emplace_back(1, static_cast<char>(byte));
    return Bytes(ByteBpe(bytes).token_list());
  }

  std::unique_ptr<Session> load(std::string_view ending) const override {
    const Port encoded{"encoded", DType::f32, {1, kPositions, 1}};
    if (ending == "encoder") {
      std::map<std::string, std::string> metadata = script_->metadata;
      metadata.merge(kSpecial.metadata());
      metadata.insert({{"n_mels", "80"}, {"n_audio_ctx", std::to_string(kPositions)}, {"n_text_ctx", "448"}});
      return std::make_unique<ScriptedSession>(
          std::vector<Port>{{"mel", DType::f32, {1, 80, -1}}}, encoded, metadata, [](const std::vector<Tensor>&) {
            return Tensor::of(std::vector<float>(kPositions, 1)).reshaped({1, kPositions, 1});
          });
    }
    return std::make_unique<ScriptedSession>(
        std::vector<Port>{{"tokens", DType::i64, {1, -1}}, encoded}, Port{"logits", DType::f32, {1, 1, kSpecial.count}},
        std::map<std::string, std::string>{{kStatesKey, to_string(std::vector<State>{{State::Kind::set_once, 1}})}},
        [script = script_](const std::vector<Tensor>& inputs) {
          return decoder_step(*script, inputs[0].values<int64_t>(), inputs[1].values<float>()[0] != 0);
        });
  }

 private:
  Script* script_;
};

struct ScriptedWhisper : testing::Test {
  std::unique_ptr<Recognizer> load() { return whisper::load_recognizer(ScriptedGraphs(script)); }

  Recognition run(std::vector<Attempt> attempts, bool is_retry = false) {
    script.attempts = std::move(attempts);
    script.prompts.clear();
    const std::vector<float> second(kRecognizerSampleRate);
    const Clip clip{second, &context, {}, is_retry};
    Recognition result = load()->recognize({&clip, 1}, Monitor()).at(0);
    EXPECT_EQ(script.prompts.size(), script.attempts.size()) << "attempts";
    return result;
  }

  std::vector<int64_t> languages_tried() const {
    std::vector<int64_t> tokens;
    tokens.reserve(script.prompts.size());
    for (const std::vector<int64_t>& prompt : script.prompts) tokens.push_back(prompt.end()[-2]);
    return tokens;
  }

  Script script;
  RecordingContext context;
};

TEST_F(ScriptedWhisper, AGoodTextIsTakenAtOnce) {
  const Recognition result = run({{"good morning"}});
  EXPECT_EQ(text_of(result), "good morning");
  EXPECT_EQ(result.phrases.at(0).decoding->temperature, 0);
  EXPECT_EQ(result.language, "en");
}

TEST_F(ScriptedWhisper, TheTemperatureRisesUntilATextIsLikelyAndDoesNotRepeat) {
  const Recognition result = run({{"mumble mumble", false}, {kLoop}, {"good morning"}});
  EXPECT_EQ(text_of(result), "good morning");
  EXPECT_EQ(result.phrases.at(0).decoding->temperature, 0.4);
}

TEST_F(ScriptedWhisper, AfterSixFailuresTheBestIsKept) {
  std::vector<Attempt> attempts(6, {"mumble mumble", false});
  attempts[1] = {kLoop};
  const Recognition result = run(attempts);
  EXPECT_EQ(text_of(result), kLoop);
  EXPECT_EQ(result.phrases.at(0).decoding->temperature, 0.2);
  EXPECT_EQ(context.detected_language, "");
}

TEST_F(ScriptedWhisper, TheFallbackGoesOnFromTheTemperatureThatWasGiven) {
  context.options.temperature = 0.7;
  EXPECT_EQ(run({{kLoop}, {"mumble mumble", false}}).phrases.at(0).decoding->temperature, 0.7);
}

TEST_F(ScriptedWhisper, ARetryIsNotSampled) {
  EXPECT_TRUE(run({{"mumble mumble", false}}, /*is_retry=*/true).phrases.at(0).decoding->is_unlikely());
}

TEST_F(ScriptedWhisper, OnlyAnUnlikelyTextInWhatSoundsSilentIsDropped) {
  script.no_speech = 0.7;
  EXPECT_THAT(run({{"thanks for watching", false}}).phrases, IsEmpty());
  EXPECT_EQ(context.detected_language, "");
  EXPECT_EQ(text_of(run({{"good morning"}})), "good morning");
  script.no_speech = 0.5;
  EXPECT_EQ(text_of(run({{"thanks for watching", false}, {"good morning"}})), "good morning");
}

TEST_F(ScriptedWhisper, AnAccentIsTriedInEnglishBeforeAnySampling) {
  script.languages = {{kArabic, 0.9F}, {kEnglish, 0.1F}};
  const Recognition result = run({{"mumble mumble", false}, {"good morning"}});
  EXPECT_THAT(languages_tried(), ElementsAre(kArabic, kEnglish));
  EXPECT_EQ(result.language, "en");
  EXPECT_EQ(result.phrases.at(0).decoding->temperature, 0);
  // From then on English comes first.
  run({{"good morning"}});
  EXPECT_THAT(languages_tried(), ElementsAre(kEnglish));
}

TEST_F(ScriptedWhisper, TheSameEnglishUnderTwoLanguagesIsEnglishButATranslationIsNot) {
  script.languages = {{kGerman, 0.9F}, {kEnglish, 0.1F}};
  EXPECT_EQ(run({{"she said the ward", true, -3}, {"she said the word", true, -3}}).language, "en");
  context = {};
  EXPECT_EQ(run({{"zum kuckuck", true, -3}, {"what the devil", true, -3}}).language, "de");

  script.languages = {{kGerman, 1}};
  EXPECT_EQ(run({{"she said the ward"}, {"she said the word"}}).language, "en");
  EXPECT_EQ(run({{"kuckuck zum the kuckuck"}, {"with a bold raven flying"}}).language, "de");
  EXPECT_EQ(run({{"the mumble", true, -1.5}, {"a bold raven"}, {"guten morgen"}}).language, "de");
}

TEST_F(ScriptedWhisper, ALaterWindowHasALanguageOfItsOwnUnlessOneIsGiven) {
  context.detected_language = "en";
  script.languages = {{kGerman, 0.9999F}, {kEnglish, 0.0001F}};
  EXPECT_EQ(run({{"guten morgen"}}).language, "de");
  EXPECT_EQ(context.detected_language, "en");
  context.options.language = "ar";
  run({{"sabah"}});
  EXPECT_THAT(languages_tried(), ElementsAre(kArabic));
}

TEST_F(ScriptedWhisper, ATranslationIsFromTheLikeliestLanguage) {
  context = {.options = {.translate = true}, .detected_language = "en"};
  script.languages = {{kGerman, 0.9F}, {kEnglish, 0.1F}};
  EXPECT_EQ(run({{"good morning"}}).language, "de");
}

TEST_F(ScriptedWhisper, ADecoderThatExpectsNoTimestampsIsNotMadeToGiveThem) {
  const auto first_token = [&] {
    EXPECT_EQ(text_of(run({{"good morning"}})), "good morning");
    return script.said.at(0);
  };
  EXPECT_EQ(first_token(), kSpecial.first_timestamp());
  context.options.timestamps = false;
  EXPECT_EQ(first_token(), kSpecial.no_timestamps);
  context.options.timestamps = true;
  script.timestamp_odds = 0.05F;
  EXPECT_EQ(first_token(), kSpecial.no_timestamps);
}

TEST_F(ScriptedWhisper, ADecoderThatExpectsNoLanguageGetsOneOnlyIfItIsGiven) {
  script.expects_language = false;
  EXPECT_EQ(run({{"good morning"}}).language, "");
  EXPECT_THAT(script.prompts.at(0), ElementsAre(kSpecial.start));
  context.options.language = "de";
  run({{"guten morgen"}});
  EXPECT_THAT(languages_tried(), ElementsAre(kGerman));
}

TEST_F(ScriptedWhisper, TurboTranslatesOnlyIfItWasTunedTo) {
  script.metadata = {{"n_audio_layer", "32"}, {"n_text_layer", "4"}};
  EXPECT_THAT(error_of([&] { check_options(load()->capabilities(), {.translate = true}); }),
              HasSubstr("whisper-turbo cannot translate"));
  script.metadata["default_task"] = "translate";
  check_options(load()->capabilities(), {.translate = true});
  run({{"good morning"}});
  EXPECT_EQ(script.prompts.at(0).back(), kSpecial.translate());
}

}  // namespace
}  // namespace voxport
