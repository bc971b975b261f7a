// The two networks of a diarization pipeline against pyannote.audio, in every layout.
#include "bundle/bundle.h"
#include "models/parity.h"
#include "models/pyannet/network.h"
#include "models/registry.h"
#include "models/tasks/speaker_embedder.h"
#include "models/tasks/speaker_segmenter.h"

namespace voxport {
namespace {

// With random weights. Trained ones stay closer.
constexpr double kSpeakerInt8Noise = 0.1;

template <class Loop>
class SpeakerNetwork {
 public:
  SpeakerNetwork(const TaskOf<Loop>& task, const Oracle& oracle, std::string_view layout, Precision precision) {
    const SourceModel model({.path = oracle.path()}, oracle.checkpoint());
    write_for_test_engine(model, layout, precision, folder_.path()).write(folder_.path());
    loop_ = model.family().loader.load(task, Bundle(folder_.path(), precision, test_engine()));
  }

  const Loop* operator->() const { return loop_.get(); }

 private:
  TemporaryFolder folder_;
  std::unique_ptr<Loop> loop_;
};

// The sample over and over, and the sample alone.
std::vector<Tensor> scores_of(const SpeakerNetwork<SpeakerSegmenter>& segmenter) {
  const std::span<const float> sample = sample_audio().values<float>();
  std::vector<float> repeated;
  while (std::ssize(repeated) < segmenter->window().samples)
    repeated.insert(repeated.end(), sample.begin(), sample.end());
  return segmenter->segment(std::array<std::span<const float>, 2>{repeated, sample});
}

TEST(PyanNet, ScoresMatchPyannoteInEachLayout) {
  const Oracle oracle("pyannet");
  for (const std::string_view layout : {kTunedLayout, std::string_view("sherpa-onnx"), kWindowLayout}) {
    const std::vector<Tensor> scores = scores_of({kSegment, oracle, layout, Precision::fp32});
    for (const int64_t row : {0, 1}) oracle.expect_close(scores[row], oracle["scores"].row(row), layout);
  }
}

TEST(PyanNet, Int8StaysCloseAndAWindowOwesNothingToItsBatch) {
  const Oracle oracle("pyannet");
  const SpeakerNetwork segmenter(kSegment, oracle, kTunedLayout, Precision::int8);
  const std::vector<Tensor> scores = scores_of(segmenter);
  oracle.expect_close(scores[0], oracle["scores"].row(0), "int8", kSpeakerInt8Noise);
  const std::span<const float> sample = sample_audio().values<float>();
  EXPECT_LT(relative_difference(segmenter->segment({&sample, 1})[0], scores[1]), kParity);
}

TEST(PyanNet, FramesAndClassesAreTheMakers) {
  const SpeakerNetwork segmenter(kSegment, Oracle("pyannet"), kTunedLayout, Precision::fp32);
  const SegmentationWindow& window = segmenter->window();
  EXPECT_THAT((std::array{window.samples, window.frame_step, window.frame_samples, window.frames()}),
              ElementsAre(160000, 270, 991, 589));
  EXPECT_THAT(window.classes, ElementsAre(0b000, 0b001, 0b010, 0b100, 0b011, 0b101, 0b110));
  EXPECT_THAT(pyannet::powerset(4, 2), ElementsAre(0, 1, 2, 4, 8, 3, 5, 9, 6, 10, 12));
}

TEST(WeSpeaker, EachStepMatchesPyannote) {
  const Oracle oracle("wespeaker");
  for (const std::string_view layout : {kTunedLayout, std::string_view("sherpa-onnx")}) {
    const SpeakerNetwork embedder(kEmbed, oracle, layout, Precision::fp32);
    const Tensor features = embedder->features(sample_audio().values<float>());
    const Tensor centred = without_mean(features, features.size(0));
    oracle.expect_features(centred, oracle["features"]);
    const Tensor frames = embedder->frames(centred);
    oracle.expect_close(frames, oracle["frames"], "frames");
    oracle.expect_close(embedder->embed(frames, oracle["weights"]), oracle["embeddings"], "embeddings");
  }
}

TEST(WeSpeaker, SherpasOutputIsTheEmbeddingOfAllFrames) {
  const Oracle oracle("wespeaker");
  const Tensor features = oracle["features"];
  const std::unique_ptr<Session> graph = oracle.compile(oracle.layout("sherpa-onnx").graphs[0]);
  oracle.expect_close(graph->run({features.reshaped({1, features.size(0), features.size(1)})})[0].row(0),
                      oracle["whole"], "whole");
}

TEST(WeSpeaker, FixedWindowsTakeAnyLength) {
  const Oracle oracle("wespeaker");
  const SpeakerNetwork fixed(kEmbed, oracle, kWindowLayout, Precision::fp32);
  const SpeakerNetwork free(kEmbed, oracle, kTunedLayout, Precision::fp32);
  const Tensor noise = random_tensor({370'001}, 1, 0.1F);
  const Tensor features = free->features(noise.values<float>());
  oracle.expect_features(fixed->features(noise.values<float>()), features);
  // Each window starts anew, so only those frames agree that see no edge.
  const Tensor frames = free->frames(without_mean(features, 500));
  const Tensor found = fixed->frames(without_mean(features, 500));
  ASSERT_EQ(found.sizes(), frames.sizes());
  oracle.expect_close(found.rows(145, 80), frames.rows(145, 80), "frames");
  const Tensor weights = Tensor::zeros(DType::f32, {19, 100});
  for (int64_t row = 0; row < 19; ++row) std::ranges::fill(weights.row(row).values<float>().subspan(row, 60), 1.0F);
  oracle.expect_close(fixed->embed(frames.rows(0, 100), weights), free->embed(frames.rows(0, 100), weights),
                      "embeddings");
}

TEST(WeSpeaker, Int8StaysClose) {
  const Oracle oracle("wespeaker");
  const SpeakerNetwork embedder(kEmbed, oracle, kTunedLayout, Precision::int8);
  oracle.expect_close(embedder->embed(embedder->frames(oracle["features"]), oracle["weights"]), oracle["embeddings"],
                      "int8", kSpeakerInt8Noise);
}

}  // namespace
}  // namespace voxport
