// A recognizer that knows what was said when, and goes wrong as a test tells it to.
#include "pipeline/schedule/retry.h"

#include <cmath>
#include <numeric>
#include <random>

#include "pipeline/audio/speech_detector.h"
#include "support/support.h"

namespace voxport {
namespace {

using testing::DoubleNear;
using testing::IsEmpty;
using testing::SizeIs;

constexpr double kWordSeconds = 0.4;
constexpr double kPauseSeconds = 0.6;

// After its words were changed.
void retell(Phrase& phrase) {
  phrase.text.clear();
  for (const Word& word : phrase.words) phrase.text += (phrase.text.empty() ? "" : " ") + word.text;
}

struct Request {
  TimeSpan span;
  RecognitionOptions options;
  bool is_retry;
};

struct Retry : testing::Test, Recognizer {
  // Adds a sentence of so many words, and a pause.
  void say(int words, const std::string& language = "en") {
    Phrase phrase{.start = sentences.empty() ? lead : sentences.back().end + kPauseSeconds};
    for (phrase.end = phrase.start; words-- > 0; phrase.end += kWordSeconds) {
      phrase.words.push_back({fmt("word{}", all_words.size()), phrase.end, phrase.end + kWordSeconds, 0.9});
      all_words.push_back(phrase.words.back().text);
    }
    retell(phrase);
    sentences.push_back(std::move(phrase));
    languages.push_back(language);
  }

  ClipResult run(const RecognitionOptions& options = {.word_times = true}, bool detected = true) {
    SpeechClip clip{.pieces = {{.source_start = kRecognizerSampleRate}}};
    // Each sample is its own index, so that a part tells where it is from.
    clip.samples.resize(std::lround((sentences.back().end + kPauseSeconds) * kRecognizerSampleRate));
    std::iota(clip.samples.begin(), clip.samples.end(), 0.0F);
    for (size_t first = 0; detected && first < clip.samples.size(); first += kSpeechFrameSamples) {
      const double time = (static_cast<double>(first) + (kSpeechFrameSamples / 2.0)) / kRecognizerSampleRate;
      const auto holds = [&](const Phrase& phrase) { return phrase.start <= time && time < phrase.end; };
      clip.speech.push_back(std::ranges::any_of(sentences, holds) ? 0.99F : 0.01F);
    }
    ClipJob job{&clip, {options}};
    requests.clear();
    return recognize_all_speech(*this, {&job, 1}, Monitor()).at(0);
  }

  static std::vector<std::string> words_of(const ClipResult& result) {
    std::vector<std::string> words;
    for (const Recognition& part : result.parts) {
      for (const Phrase& phrase : part.phrases)
        for (const std::string_view word : split(phrase.text, ' ')) words.emplace_back(word);
    }
    return words;
  }

  RecognizerLimits limits() const override { return {}; }
  RecognitionCapabilities capabilities() const override { return {}; }

  std::vector<Recognition> recognize(std::span<const Clip> clips, const Monitor& /*monitor*/) const override {
    const Clip& clip = clips[0];
    const TimeSpan span{clip.samples.front() / kRecognizerSampleRate,
                        (clip.samples.back() + 1) / kRecognizerSampleRate};
    requests.push_back({span, clip.recording->options, clip.is_retry});
    Recognition result;
    for (size_t i = 0; i < sentences.size(); ++i) {
      Phrase phrase = sentences[i];
      std::erase_if(phrase.words, [&](const Word& word) {
        return word.start < span.start - (kWordSeconds / 2) || word.end > span.end + (kWordSeconds / 2);
      });
      if (phrase.words.empty()) continue;
      retell(phrase);
      if (!result.language.empty() && result.language != languages[i])
        result.language_changes.push_back(phrase.start - span.start - (kPauseSeconds / 2));
      result.language = languages[i];
      spoil(i, requests.back(), phrase);
      for (Word& word : phrase.words) {
        word.start -= span.start;
        word.end -= span.start;
      }
      phrase.start -= span.start;
      phrase.end -= span.start;
      if (!phrase.text.empty()) result.phrases.push_back(std::move(phrase));
    }
    if (!result.language_changes.empty()) result.phrases.clear();
    return {result};
  }

  double lead = kPauseSeconds;
  std::vector<Phrase> sentences;
  std::vector<std::string> languages;
  std::vector<std::string> all_words;
  std::function<void(size_t, const Request&, Phrase&)> spoil = [](size_t, const Request&, Phrase&) {};
  mutable std::vector<Request> requests;
};

struct ThreeSentences : Retry {
  ThreeSentences() {
    for (const int words : {5, 8, 6}) say(words);
  }

  // What happens to the second, as long as `when` holds.
  void spoil_second(
      const std::function<bool(const Request&)>& when,
      const std::function<void(Phrase&)>& how = [](Phrase& phrase) { phrase = {}; }) {
    spoil = [=](size_t index, const Request& request, Phrase& phrase) {
      if (index == 1 && when(request)) how(phrase);
    };
  }
  static bool at_first(const Request& request) { return !request.is_retry; }
};

TEST_F(ThreeSentences, WordsThatFitAreDecodedOnce) {
  EXPECT_EQ(words_of(run()), all_words);
  EXPECT_THAT(requests, SizeIs(1));
}

TEST_F(ThreeSentences, ASkippedSentenceIsDecodedAloneAndKeepsItsTime) {
  spoil_second(at_first);
  const ClipResult result = run();
  EXPECT_EQ(words_of(result), all_words);
  EXPECT_THAT(result.missed, IsEmpty());
  EXPECT_NEAR(result.parts.at(1).phrases.at(0).words.at(0).start, sentences[1].start, 1e-3);
  ASSERT_THAT(requests, SizeIs(2));
  EXPECT_GE(requests[1].span.start, sentences[0].end);
  EXPECT_LE(requests[1].span.end, sentences[2].start);
}

TEST_F(ThreeSentences, WordTimesAreUsedEvenIfTheyAreNotWanted) {
  spoil_second(at_first);
  const ClipResult result = run({});
  EXPECT_EQ(words_of(result), all_words);
  EXPECT_TRUE(requests[0].options.word_times);
  EXPECT_THAT(result.parts.at(0).phrases.at(0).words, IsEmpty());
}

TEST_F(ThreeSentences, WithoutADetectorNothingIsChecked) {
  spoil_second(at_first);
  EXPECT_THAT(words_of(run({}, /*detected=*/false)), SizeIs(11));
  EXPECT_THAT(requests, SizeIs(1));
}

TEST_F(ThreeSentences, APhraseWhoseTimesCoverWhatItLacksIsFoundOut) {
  spoil_second(at_first, [](Phrase& phrase) {
    phrase.text = "so";
    phrase.words = {{"so", phrase.start, phrase.end, 0.9}};
  });
  EXPECT_EQ(words_of(run()), all_words);
}

TEST_F(ThreeSentences, HalfAPhraseIsMissedEvenIfItsWordTimesAreEstimated) {
  spoil_second(at_first, [](Phrase& phrase) {
    phrase.text = "one half of what was said";
    phrase.words = {{phrase.text, phrase.start, phrase.end, 0.9, /*estimated=*/true}};
  });
  EXPECT_EQ(words_of(run()), all_words);
}

TEST_F(ThreeSentences, WordsHeapedAtTheEndAreTimedAgain) {
  spoil_second(at_first, [](Phrase& phrase) {
    for (Word& word : phrase.words) word.start = word.end = phrase.end;
  });
  const ClipResult result = run();
  EXPECT_EQ(words_of(result), all_words);
  EXPECT_NEAR(result.parts.at(1).phrases.at(0).words.at(3).start, sentences[1].words[3].start, 1e-3);
}

TEST_F(ThreeSentences, ThePromptAndHotwordsAreGivenUpLast) {
  spoil_second([](const Request& request) { return !request.options.prompt.empty(); });
  EXPECT_EQ(words_of(run({.prompt = "Marivaux", .hotwords = {"Marivaux"}})), all_words);
  ASSERT_THAT(requests, SizeIs(3));
  EXPECT_EQ(requests[1].options.prompt, "Marivaux");
  EXPECT_THAT(requests[2].options.hotwords, IsEmpty());
  EXPECT_FALSE(requests[2].options.timestamps);
}

TEST_F(ThreeSentences, WhatNeverGivesWordsIsReportedWithItsTime) {
  spoil_second([](const Request&) { return true; });
  const ClipResult result = run();
  EXPECT_THAT(words_of(result), SizeIs(11));
  ASSERT_THAT(result.missed, SizeIs(1));
  EXPECT_THAT(result.missed[0].start, DoubleNear(sentences[1].start, 0.04));
  EXPECT_THAT(result.missed[0].end, DoubleNear(sentences[1].end, 0.04));
  EXPECT_LE(requests.size(), 4);
}

TEST_F(ThreeSentences, WordsThatTheModelDoubtsAreNotTakenFromARetry) {
  spoil = [](size_t index, const Request& request, Phrase& phrase) {
    if (index != 1) return;
    if (!request.is_retry) phrase = {};
    for (Word& word : phrase.words) word.confidence = 0.1;
  };
  const ClipResult result = run();
  EXPECT_THAT(words_of(result), SizeIs(11));
  EXPECT_THAT(result.missed, SizeIs(1));
}

TEST_F(ThreeSentences, OneWordDoesNotStandForASentence) {
  spoil = [&](size_t index, const Request& request, Phrase& phrase) {
    if (request.is_retry || index == 2) return;
    if (index == 1) return void(phrase = {});
    phrase.text += " and many more letters than the words have";
    phrase.words.back().end = sentences[1].end;
  };
  EXPECT_EQ(words_of(run()), all_words);
}

TEST_F(Retry, AWordThatWasTimedLateIsNotWrittenAgainButOneThatWasSaidTwiceIs) {
  say(2);
  say(5);
  spoil = [&](size_t index, const Request& request, Phrase& phrase) {
    if (request.is_retry) return;
    if (index == 0) return void(phrase = {});
    phrase.text = sentences[0].text + " " + phrase.text;
    const double start = std::exchange(phrase.words[0].start, phrase.start + 0.2);
    phrase.words.insert(phrase.words.begin(),
                        {{"word0", start, start + 0.1, 0.9}, {"word1", start + 0.1, start + 0.2, 0.9}});
  };
  EXPECT_EQ(words_of(run()), all_words);
  EXPECT_GT(requests.size(), 1);

  sentences[1].words[0].text = all_words[2] = "word1";
  spoil = [](size_t index, const Request& request, Phrase& phrase) {
    if (!request.is_retry && index == 0) phrase = {};
  };
  EXPECT_EQ(words_of(run()), all_words);
}

TEST_F(Retry, ADoubtfulTextForAMomentThatSoundsSilentIsDropped) {
  say(2);
  Decoding metrics{.mean_log_probability = -0.8, .no_speech_probability = 0.85};
  spoil = [&](size_t, const Request&, Phrase& phrase) { phrase.decoding = metrics; };
  EXPECT_THAT(run().parts, IsEmpty());
  metrics.no_speech_probability = 0.5;
  EXPECT_EQ(words_of(run()), all_words);
  metrics.no_speech_probability = 0.85;
  say(3);
  EXPECT_EQ(words_of(run()), all_words);
}

TEST_F(Retry, AFewQuickWordsAreAlsoTriedWithoutTimestamps) {
  say(2);
  say(5);
  spoil = [](size_t index, const Request& request, Phrase& phrase) {
    if (index == 0 && request.options.timestamps) phrase = {};
  };
  EXPECT_EQ(words_of(run()), all_words);
}

TEST_F(Retry, WordsThatAreAlwaysSkippedInTheirSentenceAreDecodedAlone) {
  say(7);
  spoil = [](size_t, const Request&, Phrase& phrase) {
    if (phrase.words.size() == 7) phrase.words.erase(phrase.words.begin(), phrase.words.begin() + 3);
    retell(phrase);
  };
  EXPECT_EQ(words_of(run()), all_words);
}

struct SentenceMark : Retry, testing::WithParamInterface<const char*> {};
INSTANTIATE_TEST_SUITE_P(Scripts, SentenceMark, testing::Values(".", "。", "؟"));

TEST_P(SentenceMark, ASentencesFirstWordDoesNotStandForTheEndOfTheOneBefore) {
  say(6);
  say(5);
  spoil = [&](size_t index, const Request& request, Phrase& phrase) {
    if (request.is_retry) return;
    if (index == 1) return void(phrase = {});
    phrase.words.resize(4);
    phrase.words[3].text += GetParam();
    phrase.words.insert(phrase.words.end(), sentences[1].words.begin(), sentences[1].words.end());
    phrase.words[4].start = phrase.words[3].end;
    phrase.words[4].end = sentences[0].end;
    retell(phrase);
  };
  EXPECT_EQ(words_of(run()), all_words);
}

TEST_F(Retry, NothingIsMadeOfTheHalfWordThatAClipStartsWith) {
  lead = 0;
  say(5);
  spoil = [](size_t, const Request& request, Phrase& phrase) {
    phrase.words.insert(phrase.words.begin(), {"multitude", 0, 0.05, 0.2});
    retell(phrase);
    if (!request.is_retry) phrase = {};
  };
  EXPECT_EQ(words_of(run()), all_words);
}

TEST_F(Retry, EachLanguageIsDecodedApart) {
  for (const char* language : {"en", "es", "es", "en"}) say(5, language);
  const ClipResult result = run();
  EXPECT_EQ(words_of(result), all_words);
  ASSERT_THAT(result.parts, SizeIs(4));
  for (size_t i = 0; i < 4; ++i) EXPECT_EQ(result.parts[i].language, languages[i]);
  EXPECT_THAT(requests, SizeIs(4));
}

// As with a sentence that is said many times, of which the model gives one however many there are.
TEST_F(Retry, AModelThatGivesOneSentenceAtATimeStillGivesAll) {
  for (int i = 0; i < 8; ++i) say(5);
  spoil = [&](size_t index, const Request& request, Phrase& phrase) {
    if (index > 0 && sentences[index - 1].start >= request.span.start) phrase = {};
  };
  EXPECT_EQ(words_of(run()), all_words);
}

TEST_F(Retry, NoWordIsDoubledOrLostWithoutAReportWhateverIsSkipped) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    std::mt19937 random(seed);
    sentences = {};
    languages = all_words = {};
    for (unsigned count = 1 + (random() % 6); count-- > 0;) say(3 + static_cast<int>(random() % 8));
    spoil = [&](size_t, const Request&, Phrase& phrase) {
      if (random() % 5 < 2) phrase = {};
    };
    const ClipResult result = run();
    std::vector<std::string> expected;
    for (const Phrase& sentence : sentences) {
      const double middle = (sentence.start + sentence.end) / 2;
      if (std::ranges::any_of(result.missed, [&](TimeSpan span) { return span.start < middle && middle < span.end; }))
        continue;
      for (const Word& word : sentence.words) expected.push_back(word.text);
    }
    EXPECT_EQ(words_of(result), expected) << seed;
    EXPECT_LE(requests.size(), 30) << seed;
  }
}

}  // namespace
}  // namespace voxport
