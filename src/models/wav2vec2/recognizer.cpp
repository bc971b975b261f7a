#include "models/wav2vec2/recognizer.h"

#include "decode/ctc.h"
#include "models/common/clips.h"
#include "models/common/window.h"
#include "models/wav2vec2/optimum_layout.h"
#include "text/unicode/language.h"

namespace voxport::wav2vec2 {
namespace {

// The card of a model with adapters lists the languages of all.
std::vector<std::string> languages_of(const Metadata& metadata) {
  if (!metadata.has(kAdapterLanguageKey)) return known_languages(metadata);
  const std::optional<std::string> code = any_language_code(metadata.text(kAdapterLanguageKey));
  return code ? std::vector{*code} : std::vector<std::string>();
}

class Wav2Vec2 : public Recognizer {
 public:
  explicit Wav2Vec2(const GraphSource& graphs)
      : batch_clips_(graphs.feels_padding() ? 1 : 4),
        network_(graphs.load("model")),
        metadata_(network_->metadata()),
        vocabulary_(Vocabulary::from_token_list(graphs.file("vocab.txt").view())) {
    check_token_count(vocabulary_.size(), metadata_.integer("vocab_size"));
  }

  // The first convolutions hold 7 MB for each second, and 50 frames a second fill the matrix products soon enough.
  RecognizerLimits limits() const override {
    return within_window({.clip_seconds = 30, .batch_clips = batch_clips_, .batch_seconds = 8}, *network_);
  }

  RecognitionCapabilities capabilities() const override {
    RecognitionCapabilities can = beam_search_capabilities("wav2vec2", languages_, speller_);
    if (metadata_.has(kAdapterLanguageKey))
      can.advice["language"] = "for another adapter, load or export the checkpoint's folder with that `language`";
    return can;
  }

  std::vector<Recognition> recognize(std::span<const Clip> clips, const Monitor& /*monitor*/) const override {
    const std::vector<Tensor> inputs = audio_inputs(clips, metadata_.integer("receptive_field"), *network_);
    const std::vector<Tensor> outputs =
        is_optimum_graph(*network_) ? run_optimum_graph(*network_, inputs) : network_->run(inputs);
    const double frame_seconds = static_cast<double>(metadata_.integer("subsampling_factor")) / kRecognizerSampleRate;
    std::vector<Recognition> results;
    for (int64_t row = 0; row < std::ssize(clips); ++row) {
      const Tensor scores = outputs.at(0).row(row).rows(0, outputs.at(1).row(row).to(DType::i64).values<int64_t>()[0]);
      const Beam beam = beam_of(clips[row].recording->options, speller_);
      const std::vector<Emission> emissions = search_ctc(scores, metadata_.integer("blank_id"), beam);
      results.push_back({phrases_of(emissions, vocabulary_, frame_seconds, clips[row]), only_language(languages_)});
    }
    return results;
  }

 private:
  int batch_clips_;
  std::unique_ptr<Session> network_;
  Metadata metadata_;
  std::vector<std::string> languages_ = languages_of(metadata_);
  Vocabulary vocabulary_;
  Speller speller_ = speller_of(vocabulary_);
};

}  // namespace

std::unique_ptr<Recognizer> load_recognizer(const GraphSource& graphs) { return std::make_unique<Wav2Vec2>(graphs); }

}  // namespace voxport::wav2vec2
