#include "models/parity.h"

#include <cmath>
#include <future>

#include "audio/source.h"
#include "base/files/output.h"
#include "base/files/text_file.h"
#include "base/os/system.h"
#include "bundle/open.h"
#include "bundle/tuned_cache.h"
#include "bundle/write.h"
#include "checkpoint/tensors/npz.h"
#include "formats/onnx/onnx.h"

namespace voxport {
namespace {

Checkpoint open_quietly(const fs::path& path) {
  Monitor silent;
  return Checkpoint::open(path, std::nullopt, silent);
}

void expect_words_make_up(const Phrase& phrase) {
  std::string_view rest = phrase.text;
  double time = phrase.start;
  for (const Word& word : phrase.words) {
    ASSERT_TRUE(rest.starts_with(word.text)) << word.text << " in " << phrase.text;
    rest = trim(rest.substr(word.text.size()));
    EXPECT_TRUE(time <= word.start && word.start <= word.end && word.end <= phrase.end) << word.text;
    EXPECT_TRUE(word.confidence > 0 && word.confidence <= 1) << word.text;
    time = word.end;
  }
  EXPECT_EQ(rest, "");
}

}  // namespace

const Tensor& sample_audio() {
  static const std::vector<float> samples = read_audio(source_path("samples/hello.flac"), kRecognizerSampleRate);
  static const Tensor audio = Tensor::of<float>(samples, {1, std::ssize(samples)});
  return audio;
}

Tensor sample_length() { return Tensor::of(std::vector{sample_audio().size(1)}); }

const Engine& test_engine() {
  static const std::shared_ptr<Engine> engine = [] {
    const std::string device = environment("VOXPORT_TEST_DEVICE").value_or("cpu");
    if (environment("VOXPORT_TEST_ENGINE") != "openvino") return Engine::open({.device = device});
    return Engine::open({.name = "openvino", .device = device, .properties = {{"CACHE_DIR", ""}}});
  }();
  return *engine;
}

Manifest write_for_test_engine(const SourceModel& model, std::string_view layout, Precision precision,
                               const fs::path& folder) {
  TunedRecipe recipe(test_engine(), precision);
  recipe.layout.layout = layout;
  recipe.options.tuned &= layout == kTunedLayout;
  Monitor silent;
  return write_bundle(model, model.layout(recipe.layout), layout, recipe.format, {recipe.options}, folder, silent);
}

Oracle::Oracle(std::string fixture_name)
    : name_(std::move(fixture_name)),
      path_(fixture(name_) / "checkpoint"),
      checkpoint_(open_quietly(path_)),
      expected_(read_npz(fixture(name_) / "expected.npz")) {}

std::vector<int64_t> Oracle::ids(const std::string& key) const {
  const Tensor tensor = (*this)[key].to(DType::i64);
  const std::span<const int64_t> values = tensor.values<int64_t>();
  return {values.begin(), values.end()};
}

void Oracle::expect_close(const Tensor& actual, const Tensor& expected, std::string_view what, double bar) const {
  const double difference = relative_difference(actual, expected);
  std::puts(fmt("parity {} {}: {:.1e} of the largest value", name_, what, difference).c_str());
  EXPECT_LE(difference, bar) << name_ << " " << what;
}

void Oracle::expect_features(const Tensor& actual, const Tensor& expected) const {
  float largest = 0;
  for (const float value : expected.values<float>()) largest = std::fmax(largest, std::fabs(value));
  const double difference = relative_difference(actual, expected) * largest;
  std::puts(fmt("parity {} features: {:.1e}", name_, difference).c_str());
  EXPECT_LE(difference, kFeatureParity) << name_;
}

Layout Oracle::layout(std::string_view name) const {
  return SourceModel({.path = path_}, checkpoint_).layout({.layout = std::string(name)});
}

std::unique_ptr<Session> Oracle::compile(const Graph& graph) const {
  Monitor silent;
  const fs::path folder = scratch_ / fmt("{}", std::distance(fs::directory_iterator(scratch_.path()), {}));
  fs::create_directory(folder);
  if (const Format& format = format_named(test_engine().format()); format.name != "onnx")
    return test_engine().load(folder / format.write(graph, folder, {}, silent)[0]);
  const fs::path file = folder / "graph.onnx";
  write_onnx(graph, file, {.max_inline_bytes = 0}, silent);
  return test_engine().load(file);
}

std::unique_ptr<Recognizer> Oracle::tuned(Precision precision) const {
  const ScopedVariable cache("VOXPORT_CACHE", (scratch_ / "cache").string());
  Monitor silent;
  return open_model(kRecognize, {.path = path_}, precision, test_engine(), silent).loop;
}

Recognition recognize(const Recognizer& recognizer, std::span<const float> samples, const RecognitionOptions& options) {
  RecordingContext recording{options};
  return recognizer.recognize(std::array{Clip{samples, &recording}}, Monitor()).at(0);
}

std::string text_of(const Recognition& recognition) {
  std::vector<std::string> texts;
  texts.reserve(recognition.phrases.size());
  for (const Phrase& phrase : recognition.phrases) texts.push_back(phrase.text);
  return join(texts, " ");
}

std::string words_of(const Recognition& recognition) {
  std::string text;
  for (const Phrase& phrase : recognition.phrases) {
    for (const Word& word : phrase.words) text += fmt("{} {:.3f}-{:.3f}|", word.text, word.start, word.end);
  }
  return text;
}

void expect_independent_clips(const Recognizer& recognizer, const std::string& hotword) {
  const std::span<const float> sample = sample_audio().values<float>();
  std::vector<RecordingContext> contexts = {{{.word_times = true}},
                                            {{.word_times = true, .beam_size = 2}},
                                            {},
                                            {{.word_times = true, .hotwords = {hotword}}}};
  const std::array clips = {Clip{sample.first(20011), contexts.data()}, Clip{sample.last(30000), &contexts[1]},
                            Clip{sample.first(1), &contexts[2]}, Clip{sample, &contexts[3]}};
  std::vector<std::future<Recognition>> singles;
  singles.reserve(clips.size());
  for (const Clip& clip : clips) {
    singles.push_back(
        std::async(std::launch::async, [&] { return recognize(recognizer, clip.samples, clip.recording->options); }));
  }
  std::vector<Recognition> results;
  // A model that allows no batches gets none from the scheduler.
  const size_t batch = recognizer.limits().batch_clips > 1 ? clips.size() : 1;
  for (size_t first = 0; first < clips.size(); first += batch)
    std::ranges::move(recognizer.recognize(std::span(clips).subspan(first, batch), Monitor()),
                      std::back_inserter(results));
  for (size_t row = 0; row < clips.size(); ++row) {
    const Recognition alone = singles[row].get();
    EXPECT_EQ(text_of(results[row]) + words_of(results[row]), text_of(alone) + words_of(alone)) << row;
    for (const Phrase& phrase : alone.phrases) {
      if (contexts[row].options.word_times) expect_words_make_up(phrase);
    }
  }
  EXPECT_NE(words_of(results.back()), "");
}

fs::path edited_checkpoint(const TemporaryFolder& folder, const std::string& fixture_name, const std::string& file,
                           std::string_view from, std::string_view to) {
  fs::path copy = folder / "edited";
  fs::remove_all(copy);
  fs::copy(source_path("tests/fixtures") / fixture_name / "checkpoint", copy, fs::copy_options::recursive);
  const std::string text = read_text(copy / file);
  EXPECT_THAT(text, HasSubstr(std::string(from)));
  write_file(copy / file, replace_all(text, from, to));
  return copy;
}

void add_zero_tensors(const fs::path& weights_file, const std::vector<ZeroTensor>& tensors) {
  std::vector<std::string> entries;
  std::string data;
  const auto add = [&](std::string_view name, std::string_view type, const Sizes& sizes, std::string_view bytes) {
    entries.push_back(fmt(R"("{}": {{"dtype": "{}", "shape": {}, "data_offsets": [{}, {}]}})", name, type,
                          to_string(sizes), data.size(), data.size() + bytes.size()));
    data += bytes;
  };
  const Checkpoint checkpoint = open_quietly(weights_file);
  for (const auto& [name, stored] : checkpoint.tensors()) {
    if (std::ranges::count(tensors, name, &ZeroTensor::name) == 0)
      add(name, "F32", stored.sizes, stored.load().to(DType::f32).bytes());
  }
  for (const auto& [name, sizes, is_fp8] : tensors)
    add(name, is_fp8 ? "F8_E4M3" : "F32", sizes, Tensor::zeros(is_fp8 ? DType::u8 : DType::f32, sizes).bytes());
  const std::string header = fmt("{{{}}}", join(entries));
  write_file(weights_file, fmt("{}{}{}", Tensor::of(std::vector<int64_t>{std::ssize(header)}).bytes(), header, data));
}

std::string conversion_error(const fs::path& checkpoint) {
  return error_of([&] {
    SourceModel({.path = checkpoint}, open_quietly(checkpoint)).layout({.layout = std::string(kTunedLayout)});
  });
}

}  // namespace voxport
