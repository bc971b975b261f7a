// The loop that Piper and Kokoro share, with a voice that gives each letter ten samples.
#include <random>

#include "base/utf8.h"
#include "models/phonemes/phoneme_synthesizer.h"
#include "models/phonemes/word_places.h"
#include "support/support.h"

namespace voxport {
namespace {

constexpr size_t kMostLetters = 20;
constexpr size_t kLetterSamples = 10;

class LetterVoice final : public PhonemeVoice {
 public:
  std::vector<Pronunciation> pronounce(std::span<const std::string> texts, const Monitor& /*monitor*/) const override {
    std::vector<Pronunciation> results;
    for (const std::string& text : texts) results.push_back({to_code_points(text)});
    return results;
  }
  size_t most_phonemes() const override { return kMostLetters; }
  Sound say(const SayRequest& request, const Monitor& /*monitor*/) const override {
    EXPECT_LE(request.phonemes.size(), kMostLetters);
    Sound sound{.starts = {0}};
    for (const char32_t letter : request.phonemes) {
      sound.samples.insert(sound.samples.end(), kLetterSamples, static_cast<float>(letter) / 128);
      sound.starts.push_back(std::ssize(sound.samples));
    }
    if (request.stream) request.stream(std::span(sound.samples).first(3));
    return sound;
  }
};

class LetterSynthesizer final : public PhonemeSynthesizer {
 public:
  int sample_rate() const override { return 8000; }
  SynthesizerLimits limits() const override { return {}; }
  SynthesisCapabilities capabilities() const override { return {}; }

 private:
  std::unique_ptr<PhonemeVoice> voice_for(const SynthesisOptions& /*options*/) const override {
    return std::make_unique<LetterVoice>();
  }
};

TEST(Phonemes, ASentenceThatIsSaidInPartsLosesNothingAndKeepsItsWordsTimes) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  Monitor monitor;
  for (int trial = 0; trial < 50; ++trial) {
    std::vector<std::string> words(1 + (random() % 12));
    for (std::string& word : words) word.assign(1 + (random() % 25), static_cast<char>('a' + (random() % 26)));
    const Utterance utterance{join(words, " ")};
    std::vector<float> streamed;
    Speech whole;
    const SpeechListener listener{
        .stream =
            [&](std::span<const float> samples) { streamed.insert(streamed.end(), samples.begin(), samples.end()); },
        .finish = [&](const Speech& speech) { whole = speech; }};
    LetterSynthesizer().perform({&utterance, 1}, 0, {.word_times = true}, listener, monitor);
    ASSERT_EQ(whole.samples.size(), utterance.text.size() * kLetterSamples);
    EXPECT_TRUE(std::ranges::equal(streamed, std::span(whole.samples).first(streamed.size())));
    ASSERT_EQ(whole.words.size(), words.size());
    for (size_t i = 0, start = 0; i < words.size(); start += words[i++].size() + 1) {
      EXPECT_EQ(whole.words[i].start, start * kLetterSamples);
      EXPECT_EQ(whole.words[i].end, (start + words[i].size()) * kLetterSamples);
    }
  }
}

// As espeak-ng gives them, alone and together.
TEST(Phonemes, WordsAreFoundWhereTheyAreJoinedPartedOrSilent) {
  const std::vector<Pronunciation> words = {{U"slˈɪd."}, {U"ˈɒn."}, {U"ðˈə."}, {}, {U"twˈɛnti tˈuː."}, {U"plˈaŋks."}};
  const std::u32string_view whole = U"slˈɪd ɒnðə; twˈɛnti tˈuː plˈaŋks.";
  std::vector<std::string> found;
  for (const auto [start, end] : place_words(words, whole)) found.push_back(to_utf8(whole.substr(start, end - start)));
  EXPECT_THAT(found, ElementsAre("slˈɪd", "ɒn", "ðə", "", "twˈɛnti tˈuː", "plˈaŋks"));
}

TEST(Phonemes, DurationsThatAreNoNumbersOrEndlessAreRefused) {
  EXPECT_THAT(first_frames(std::vector{2.0F, 0.0F, 3.0F}, 5), ElementsAre(0, 2, 2, 5));
  for (const float last : {4.0F, -1.0F, NAN, INFINITY})
    EXPECT_THAT(error_of([&] { first_frames(std::vector{2.0F, last}, 5); }), HasSubstr("limit of 5 frames"));
}

}  // namespace
}  // namespace voxport
