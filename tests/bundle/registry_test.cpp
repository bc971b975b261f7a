// What the registry's families have in common, and that the folders above them know none of them by name.
#include "models/registry.h"

#include <set>

#include "base/ascii.h"
#include "base/files/text_file.h"
#include "bundle/bundle.h"
#include "bundle/foreign.h"
#include "bundle/open.h"
#include "convert/tasks/check.h"
#include "formats/format.h"
#include "models/tasks/audio_codec.h"
#include "models/tasks/recognizer.h"
#include "models/tasks/synthesizer.h"
#include "support/support.h"

namespace voxport {
namespace {

using testing::IsEmpty;

// Lower-case words with a space on either side. "kWhisperCpp" and "whisper.cpp" both give " whisper cpp ", and
// "OpenVINO" gives " open vino ".
std::string spaced_words(std::string_view text) {
  const auto is_upper = [](char c) { return c >= 'A' && c <= 'Z'; };
  std::string words = " ";
  char before = ' ';
  for (const char c : text) {
    const bool starts_word = !is_ascii_letter_or_digit(c) || (is_upper(c) && !is_upper(before));
    if (starts_word && !words.ends_with(' ')) words += ' ';
    if (is_ascii_letter_or_digit(c)) words += c;
    before = c;
  }
  return ascii_lower(words.ends_with(' ') ? words : words + ' ');
}

// Whether some run of whole words spells `name`, however the two are divided.
bool mentions(std::string_view line, std::string_view name) {
  const std::string wanted = replace_all(spaced_words(name), " ", "");
  const std::string words = spaced_words(line);
  const std::vector<std::string_view> parts = split(trim(words), ' ');
  for (size_t first = 0; first < parts.size(); ++first) {
    std::string run;
    for (size_t i = first; i < parts.size() && run.size() < wanted.size(); ++i) run += parts[i];
    if (run == wanted) return true;
  }
  return false;
}

std::set<std::string> special_names() {
  std::set<std::string> names = {"onnxruntime", "cuda", "gpu", "npu", "sherpa", "optimum"};
  for (const Family& family : families()) names.emplace(family.name.substr(0, family.name.find('-')));
  for (const Format& format : formats()) names.insert({std::string(format.name), std::string(format.extension)});
  // A format of tables has no extension.
  names.erase("");
  return names;
}

TEST(Registry, ANameIsFoundInAnySpellingButNotInsideAWord) {
  EXPECT_TRUE(mentions("if (format == kOpenVinoFormat)", "openvino"));
  EXPECT_TRUE(mentions(R"(fail("Core ML cannot"))", "coreml"));
  EXPECT_TRUE(mentions("SpeechT5Model model;", "speecht5"));
  EXPECT_TRUE(mentions("engine.on_cuda()", "cuda"));
  EXPECT_FALSE(mentions("graph.inputs()", "npu"));
}

// A comment may give one as an example.
TEST(Registry, NoFamilyFormatOrDeviceIsNamedInBundleConvertOrApi) {
  const std::set<std::string> names = special_names();
  std::vector<std::string> found;
  int files = 0;
  for (const char* folder : {"src/bundle", "src/convert", "src/api"}) {
    for (const fs::path& file : fs::recursive_directory_iterator(source_path(folder))) {
      if (file.extension() != ".cpp" && file.extension() != ".h") continue;
      ++files;
      const std::string text = read_text(file);
      for (const std::string_view line : split(text, '\n')) {
        const std::string_view code = line.substr(0, line.find("// "));
        const auto is_named = [&](const std::string& name) { return mentions(code, name); };
        if (std::ranges::any_of(names, is_named)) found.push_back(fmt("{}: {}", file.filename(), trim(code)));
      }
    }
  }
  EXPECT_GT(files, 50);
  EXPECT_THAT(found, IsEmpty());
}

TEST(Registry, EveryFamilyCanBeFoundAndChecked) {
  for (const Family& family : families()) {
    SCOPED_TRACE(family.name);
    EXPECT_EQ(&family_named(family.name), &family);
    EXPECT_EQ(check_of(family.loader.task()).task.name, family.loader.task().name);
    EXPECT_TRUE(family.is_checkpoint != nullptr && family.open != nullptr && !family.layouts.empty());
    for (const LayoutEntry& layout : family.layouts) EXPECT_NE(find_format(layout.format), nullptr) << layout.format;
  }
}

TEST(Registry, WeightsAreFetchedOnlyForAnArchitectureThatAFamilyLists) {
  const TemporaryFolder folder;
  const auto check = [&](std::string_view name) {
    folder.write("config.json", fmt(R"({{"model_type": "{}"}})", name));
    refuse_unknown_architecture(folder.path());
  };
  for (const char* name : {"whisper", "wav2vec2", "speecht5", "speecht5_hifigan", "hifigan", "qwen3_tts",
                           "qwen3_tts_tokenizer_12hz", "SenseVoiceSmall", "gigaam", "GigaAM-v3"}) {
    EXPECT_NO_THROW(check(name)) << name;
  }
  for (const char* name : {"bert", "whisper_large", "piper", "giga"})
    EXPECT_THAT(error_of([&] { check(name); }), HasSubstr("is unknown")) << name;
}

class Tasks : public testing::Test {
 public:
  const TemporaryFolder folder;
  const ScopedVariable cache{"VOXPORT_CACHE", (folder / "cache").string()};
  const std::shared_ptr<Engine> engine = Engine::open();
  Monitor monitor;
};

TEST_F(Tasks, APublishedGraphThatCannotBeRebuiltRunsAsItIsForItsOwnTaskAlone) {
  const fs::path voice = source_path("tests/fixtures/records/version-1/voice");
  for (const fs::path& path : {voice, voice / "letters.onnx", voice / "letters.onnx.json"}) {
    const Manifest manifest = describe_published(path).value_or(Manifest());
    EXPECT_EQ(manifest.family, "piper");
    EXPECT_THAT(manifest.all_files(), ElementsAre("letters.onnx", "letters.onnx.json"));
    const OpenModel<Synthesizer> model = open_model(kSynthesize, {.path = path}, Precision::fp32, *engine, monitor);
    EXPECT_THAT(model.loop->synthesize(std::array{Utterance{"hi"}}, {}, monitor).at(0).samples,
                testing::Not(IsEmpty()));
  }
  EXPECT_THAT(error_of([&] { open_model(kRecognize, {.path = voice}, {}, *engine, monitor); }),
              HasSubstr("speaks and cannot recognize speech"));
  EXPECT_THAT(error_of([&] { open_model(kSynthesize, {.path = voice}, Precision::int8, *engine, monitor); }),
              HasSubstr("as it was published, at fp32"));
}

TEST_F(Tasks, ACodecDecodesAStreamAsItDoesOnePass) {
  const fs::path checkpoint = source_path("tests/fixtures/qwen3-base/checkpoint/speech_tokenizer");
  const OpenModel<AudioCodec> model = open_model(kEncodeAudio, {.path = checkpoint}, Precision::fp32, *engine, monitor);
  const AudioCodec& codec = *model.loop;
  const Tensor audio = random_tensor({codec.sample_rate() / 2}, /*seed=*/1, /*deviation=*/0.1F);
  const std::vector<int64_t> codes = codec.encode(audio.values<float>());
  const std::vector<float> whole = codec.decode(codes);
  EXPECT_GE(std::ssize(whole), audio.count());

  const AudioCodec::StreamDecoder stream = codec.open_stream();
  std::vector<float> streamed;
  for_each_batch<int64_t>(codes, 2 * codec.codes_per_frame(), [&](std::span<const int64_t> chunk) {
    std::ranges::copy(stream(chunk), std::back_inserter(streamed));
  });
  EXPECT_LT(relative_difference(Tensor::of(streamed), Tensor::of(whole)), 1e-4);
}

}  // namespace
}  // namespace voxport
