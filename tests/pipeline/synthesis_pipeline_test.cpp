#include "pipeline/speak/synthesis_pipeline.h"

#include <set>

#include "base/bytes.h"
#include "pipeline/speak/speech_journal.h"
#include "support/support.h"

namespace voxport {
namespace {

using testing::IsEmpty;
using testing::SizeIs;

constexpr int kVoiceRate = 1000;

// Ten samples for each byte, at a level that its seed decides. It cannot say "^", and does not stop after "forever".
struct FakeSynthesizer : Synthesizer {
  int sample_rate() const override { return kVoiceRate; }
  SynthesizerLimits limits() const override { return {.utterance_characters = 40, .batch_utterances = 4}; }
  SynthesisCapabilities capabilities() const override {
    SynthesisCapabilities can{{.options = {"speed"}}, {"other"}};
    can.makes_spectrograms = true;
    return can;
  }

  std::vector<Speech> synthesize(std::span<const Utterance> utterances, const SynthesisOptions& options,
                                 const Monitor& /*monitor*/) const override {
    require(batches.size() < batches_before_failing, "out of order");
    batches.push_back(utterances.size());
    std::vector<Speech> results;
    for (const auto& [text, seed] : utterances) {
      Speech speech{.ending = text.starts_with("forever") ? Ending::length_limit : Ending::finished,
                    .unsaid = text.find('^') != text.npos ? U"^" : U""};
      if (options.spectrogram) {
        speech.spectrogram = Tensor::zeros(DType::f32, {std::ssize(text), 3});
      } else if (text != "^") {
        speech.samples.assign(text.size() * 10, static_cast<float>(1 + (seed % 997)) / 1000);
      }
      results.push_back(speech);
    }
    return results;
  }

  mutable std::vector<size_t> batches;
  size_t batches_before_failing = SIZE_MAX;
};

std::string numbered_sentences(int count) {
  std::string text;
  for (int i = 0; i < count; ++i) text += fmt("Line {} here. ", i);
  return text;
}

struct Speaking : testing::Test {
  std::string streamed(std::string_view text) {
    std::string bytes;
    report = pipeline.speak(text, options, ByteSink{.append = [&](std::string_view more) { bytes += more; }}, monitor);
    return bytes;
  }
  std::string written(std::string_view text, bool skip_if_done = false) {
    model.batches.clear();
    report = pipeline.speak(text, options, SpeechFile{file, skip_if_done}, monitor);
    return std::string(Bytes::map(file).view());
  }
  void fail_after_two_batches(std::string_view text) {
    model.batches_before_failing = 2;
    EXPECT_EQ(error_of([&] { written(text); }), "out of order");
    model.batches_before_failing = SIZE_MAX;
  }
  std::vector<fs::path> files() const { return {fs::directory_iterator(folder.path()), fs::directory_iterator()}; }

  FakeSynthesizer model;
  SynthesisPipeline pipeline{model, "fake"};
  SpeakOptions options{.format = AudioFormat::pcm};
  SpeakReport report;
  RecordingMonitor monitor;
  TemporaryFolder folder;
  fs::path file = folder / "out";
};

TEST(Script, GivesEachSentenceASeedThatEditsElsewhereLeaveAlone) {
  const auto script = make_script("Yes. No. Yes.", {}, {}, 0).lines;
  ASSERT_THAT(script, SizeIs(3));
  EXPECT_THAT((std::set{script[0].utterance.seed, script[1].utterance.seed, script[2].utterance.seed}), SizeIs(3));
  EXPECT_EQ(make_script("Well. Then. No.", {}, {}, 0).lines[2].utterance.seed, script[1].utterance.seed);
  EXPECT_NE(make_script("Yes.", {}, {}, 1).lines[0].utterance.seed, script[0].utterance.seed);
}

TEST(Script, RespellsThenSpellsOutForTheModelsThatWantIt) {
  const Lexicon lexicon = Lexicon::parse("3M = three em");
  EXPECT_EQ(make_script("3M has 2.", {.language = "en"}, lexicon, 0).lines.at(0).utterance.text, "three em has two.");
  EXPECT_EQ(make_script("3M has 2.", {}, lexicon, 0).lines.at(0).utterance.text, "three em has 2.");
}

TEST(Script, AModelOfManyLanguagesGetsEnglishSpelledOut) {
  EXPECT_EQ(make_script("It is **the** 2nd.", {}, {}, 0).lines.at(0).utterance.text, "It is the second.");
  EXPECT_EQ(make_script("Es sind **2** in Wien.", {}, {}, 0).lines.at(0).utterance.text, "Es sind 2 in Wien.");
}

TEST_F(Speaking, PausesLongerBetweenParagraphsAndLessAtSpeed) {
  const auto silence = [&](std::string_view text) { return (streamed(text).size() / 2) - 60; };
  EXPECT_EQ(silence("Hi. Ho."), 300);
  EXPECT_EQ(silence("\n\nHi.\n\n* * *\n\nHo.\n\n"), 750);
  EXPECT_EQ(silence(R"(<speak><break time="1s"/>Hi.<break time="20ms"/>Ho.<break time="3s"/></speak>)"), 4020);
  options.synthesis.speed = 2;
  EXPECT_EQ(silence("Hi. Ho."), 150);
}

TEST_F(Speaking, AStreamStartsWithOneSentenceAndEqualsTheFile) {
  const std::string bytes = streamed(numbered_sentences(13));
  EXPECT_THAT(model.batches, ElementsAre(1, 1, 2, 4, 4, 1));
  EXPECT_EQ(written(numbered_sentences(13)), bytes);
  EXPECT_THAT(files(), ElementsAre(file));
}

TEST_F(Speaking, ReportsWhatWasLeftOutOrCutOff) {
  streamed("A ^ b ^. forever and ever");
  EXPECT_THAT(report.warnings(), ElementsAre(HasSubstr(": ^ (U+005E). "), HasSubstr("limit, in: forever and ever")));
}

TEST_F(Speaking, RefusesTextWithNothingToSayAndLeavesNoFile) {
  EXPECT_THAT(error_of([&] { written(" \n"); }), HasSubstr("empty"));
  EXPECT_THAT(error_of([&] { written("... !"); }), HasSubstr("only punctuation"));
  EXPECT_THAT(error_of([&] { written("^"); }), HasSubstr("can say nothing of the text: ^"));
  options.synthesis.speed = 0;
  EXPECT_THAT(error_of([&] { written("Hi."); }), HasSubstr("from 0.25 to 4"));
  EXPECT_THAT(files(), IsEmpty());
}

TEST_F(Speaking, ResumesAFailedRunWithItsWarnings) {
  const std::string text = "A ^. " + numbered_sentences(9);
  const std::string whole = streamed(text);
  fail_after_two_batches(text);
  EXPECT_FALSE(fs::exists(file));
  EXPECT_EQ(written(text), whole);
  EXPECT_THAT(model.batches, ElementsAre(2));
  EXPECT_THAT(report.warnings(), SizeIs(1));
  EXPECT_THAT(files(), ElementsAre(file));
}

TEST_F(Speaking, ProgressCountsTextAndStartsAfterWhatIsResumed) {
  struct : Monitor {
    void progress(std::string_view /*task*/, double done, double total, Unit /*unit*/) override {
      reports.push_back(fmt("{}/{}", done, total));
    }
    std::vector<std::string> reports;
  } progress;
  const std::string text = numbered_sentences(8) + "Hi. This one is much longer.";
  fail_after_two_batches(text);
  pipeline.speak(text, options, SpeechFile{file}, progress);
  EXPECT_THAT(progress.reports, ElementsAre("96/123", "99/123", "123/123"));

  progress.reports.clear();
  pipeline.speak("Hi.", options, SpeechFile{file}, progress);
  EXPECT_THAT(progress.reports, ElementsAre("0/3", "3/3"));
}

TEST_F(Speaking, ResumesFromTheLastWholeSentence) {
  const std::string whole = streamed(numbered_sentences(10));
  fail_after_two_batches(numbered_sentences(10));
  const fs::path journal = files().at(0);
  fs::resize_file(journal, fs::file_size(journal) - 5);
  EXPECT_EQ(written(numbered_sentences(10)), whole);
  EXPECT_THAT(model.batches, ElementsAre(3));
}

TEST_F(Speaking, DoesNotResumeWorkDoneWithOtherOptions) {
  fail_after_two_batches(numbered_sentences(10));
  options.synthesis.voice = "other";
  written(numbered_sentences(10));
  EXPECT_THAT(model.batches, ElementsAre(4, 4, 2));
}

TEST_F(Speaking, SkipsAFileOnlyWhileItIsWhatWouldBeMade) {
  const auto skipped = [&](std::string_view text) {
    written(text, /*skip_if_done=*/true);
    return report.skipped;
  };
  EXPECT_FALSE(skipped("One."));
  EXPECT_TRUE(skipped("One."));
  EXPECT_FALSE(skipped("Other."));
  fs::resize_file(file, 0);
  EXPECT_FALSE(skipped("Other."));
  options.seed = 1;
  EXPECT_FALSE(skipped("Other."));

  fs::resize_file(file, 2);
  EXPECT_TRUE(skipped("Other."));
  EXPECT_THAT(error_of([&] { skipped("One."); }), HasSubstr("it was edited"));
  EXPECT_EQ(fs::file_size(file), 2);
  EXPECT_EQ(written("One."), streamed("One."));
}

TEST_F(Speaking, ResumesWhatWasKeptUnderTheIdentityOfVersion1) {
  options.synthesis.speed = 1.5;
  fail_after_two_batches("Other words. " + numbered_sentences(10));
  // The one file that is left is the journal. Release 0.1.0 wrote its keys like this.
  const std::string settings =
      "fake\n\n 1.5 -1 -1 -1 false -1 -1 -1 -1 -1 -1 -1 -1 -1 false e3b0c44298fc1c14 e3b0c44298fc1c14\n";
  {
    SpeechJournal journal(files().at(0), monitor);
    const Script script = make_script(numbered_sentences(10), model.limits(), {}, 0);
    for (const ScriptLine& line : std::span(script.lines).first(8)) {
      journal.add(fmt("{}{} {}", settings, line.utterance.seed, line.utterance.text), {.samples = {0.5F}});
    }
  }
  pipeline = SynthesisPipeline(model, "by content", "fake");
  written(numbered_sentences(10));
  EXPECT_THAT(model.batches, ElementsAre(2));
}

TEST_F(Speaking, JoinsSpectrogramsInANumPyFile) {
  options.synthesis.spectrogram = true;
  const std::string bytes = written("Hi. Hello.");
  EXPECT_THAT(bytes, HasSubstr("'shape': (9, 3)"));
  EXPECT_EQ(bytes.size(), 128 + (9 * 3 * sizeof(float)));
  EXPECT_THAT(files(), ElementsAre(file));
}

}  // namespace
}  // namespace voxport
