#include "models/sensevoice/recognizer.h"

#include "decode/ctc.h"
#include "decode/scores.h"
#include "models/common/clips.h"
#include "models/common/preprocessor.h"
#include "models/common/window.h"
#include "models/sensevoice/network.h"

namespace voxport::sensevoice {
namespace {

FrontEnd read_front_end(const Metadata& metadata) {
  FrontEnd front_end{.stacked = metadata.integer("lfr_window_size", 1),
                     .skipped = metadata.integer("lfr_window_shift", 1),
                     .shift = metadata.numbers("neg_mean"),
                     .scale = metadata.numbers("inv_stddev")};
  require(metadata.integer("normalize_samples") == 0, "a SenseVoice graph with normalize_samples set is not supported");
  return front_end;
}

// Without ITN the model writes no capitals, though it has tokens for them.
RecognitionOptions as_written(RecognitionOptions options) {
  if (!options.itn) std::ranges::transform(options.hotwords, options.hotwords.begin(), ascii_lower);
  return options;
}

class SenseVoice : public Recognizer {
 public:
  explicit SenseVoice(const GraphSource& graphs)
      : batch_clips_(graphs.feels_padding() ? 1 : 16),
        network_(graphs.load("model")),
        metadata_(network_->metadata()),
        preprocessor_(load_preprocessor(graphs,
                                        [this](const Value& audio, const Value& lengths) {
                                          return features(audio, lengths, read_front_end(metadata_));
                                        })),
        vocabulary_(Vocabulary::from_token_list(graphs.file("tokens.txt").view())) {
    check_token_count(vocabulary_.size(), metadata_.integer("vocab_size"));
  }

  RecognizerLimits limits() const override {
    return within_window({.clip_seconds = 30, .batch_clips = batch_clips_, .batch_seconds = 30}, *preprocessor_);
  }

  RecognitionCapabilities capabilities() const override {
    RecognitionCapabilities can = beam_search_capabilities("SenseVoice", {"zh", "en", "yue", "ja", "ko"}, speller_);
    can.options.emplace_back("itn");
    can.hotword_problem = [this](std::string_view hotword, const RecognitionOptions& options) {
      return speller_.spell(as_written({.itn = options.itn, .hotwords = {std::string(hotword)}}).hotwords[0]).problem;
    };
    return can;
  }

  std::vector<Recognition> recognize(std::span<const Clip> clips, const Monitor& /*monitor*/) const override {
    std::vector<int64_t> languages;
    std::vector<int64_t> text_norms;
    for (const Clip& clip : clips) {
      const RecognitionOptions& options = clip.recording->options;
      languages.push_back(metadata_.integer("lang_" + (options.language.empty() ? "auto" : options.language)));
      text_norms.push_back(metadata_.integer(options.itn ? "with_itn" : "without_itn"));
    }
    const std::vector<Tensor> features = preprocessor_->run(audio_inputs(clips, kKaldiFrameSamples, *preprocessor_));
    const Tensor frames = features.at(1).to(DType::i64);
    const Tensor logits =
        network_->run({features[0], features[1], Tensor::of(languages), Tensor::of(text_norms)}).at(0);

    std::vector<Recognition> results;
    results.reserve(clips.size());
    for (int64_t row = 0; row < std::ssize(clips); ++row) {
      results.push_back(decode(logits.row(row), frames.values<int64_t>()[row], clips[row]));
    }
    return results;
  }

 private:
  Recognition decode(const Tensor& logits, int64_t frames, const Clip& clip) const {
    const auto tag = [&](int64_t frame) {
      const std::string& piece = vocabulary_.piece(best_index(logits.row(frame).values<float>()));
      return piece.starts_with("<|") && piece.ends_with("|>") ? piece.substr(2, piece.size() - 4) : "";
    };
    const auto frame_samples = static_cast<double>(kKaldiHopSamples * metadata_.integer("lfr_window_shift"));
    const Beam beam = beam_of(as_written(clip.recording->options), speller_);
    const std::vector<Emission> emissions =
        search_ctc(logits.rows(kQueryFrames, frames), metadata_.integer_or("blank_id", 0), beam);
    return {.phrases = phrases_of(emissions, vocabulary_, frame_samples / kRecognizerSampleRate, clip),
            .language = tag(0),
            .emotion = tag(1),
            .event = tag(2)};
  }

  int batch_clips_;
  std::unique_ptr<Session> network_;
  Metadata metadata_;
  std::unique_ptr<Session> preprocessor_;
  Vocabulary vocabulary_;
  Speller speller_ = speller_of(vocabulary_);
};

}  // namespace

std::unique_ptr<Recognizer> load_recognizer(const GraphSource& graphs) { return std::make_unique<SenseVoice>(graphs); }

}  // namespace voxport::sensevoice
