#include "models/conformer/recognizer.h"

#include <numeric>
#include <optional>

#include "base/profile.h"
#include "decode/ctc.h"
#include "models/common/clips.h"
#include "models/common/preprocessor.h"
#include "models/common/window.h"
#include "models/conformer/front_end.h"
#include "models/conformer/transducer_graphs.h"

namespace voxport::conformer {
namespace {

using Emissions = std::vector<std::vector<Emission>>;

// The name of a transducer's encoder; empty in the layout of a CTC model.
std::string_view encoder_name(const GraphSource& graphs) {
  for (const std::string_view name : {"encoder", "encoder-model"}) {
    if (graphs.has_graph(name)) return name;
  }
  return {};
}

std::unique_ptr<Session> load_encoder(const GraphSource& graphs) {
  if (const std::string_view name = encoder_name(graphs); !name.empty()) return graphs.load(name);
  return graphs.load(graphs.has_graph("ctc") ? "ctc" : "model");
}

Vocabulary load_vocabulary(const GraphSource& graphs) {
  const bool is_onnx_asr = !graphs.has_file("tokens.txt") && graphs.has_file("vocab.txt");
  return Vocabulary::from_token_list(graphs.file(is_onnx_asr ? "vocab.txt" : "tokens.txt").view());
}

int64_t mels_of(const Session& encoder) {
  const std::vector<Port>& inputs = encoder.inputs();
  require(inputs.size() == 2 && inputs[0].sizes.size() == 3 && inputs[0].sizes[1] > 0,
          "its encoder does not take features [batch, mels, frames] and their lengths; streaming models are not "
          "supported");
  return inputs[0].sizes[1];
}

class ConformerRecognizer : public Recognizer {
 public:
  ConformerRecognizer(const GraphSource& graphs, std::string name, double clip_seconds, UsualClip usual_clip)
      : name_(std::move(name)),
        clip_seconds_(clip_seconds),
        feels_padding_(graphs.feels_padding()),
        encoder_(load_encoder(graphs)),
        metadata_(encoder_->metadata()),
        subsampling_(metadata_.integer("subsampling_factor", 1)),
        front_end_(from_metadata(metadata_, mels_of(*encoder_))),
        preprocessor_(load_preprocessor(
            graphs,
            [this](const Value& audio, const Value& lengths) { return encoder_input(audio, lengths, front_end_); })),
        vocabulary_(load_vocabulary(graphs)),
        usual_clip_seconds_(usual_clip != nullptr ? usual_clip(vocabulary_) : std::nullopt),
        rule_{.blank = vocabulary_.size() - 1} {
    if (encoder_name(graphs).empty()) return;
    // A transducer's metadata does not count the blank.
    check_token_count(vocabulary_.size(), metadata_.integer("vocab_size") + 1);
    transducer_.emplace(graphs, vocabulary_.size());
    if (metadata_.has("max_symbols")) rule_.max_symbols = metadata_.integer("max_symbols", 1, kMaxSymbolsLimit);
    rule_.durations = metadata_.integers("durations", 1 << 24);
    if (rule_.durations.empty()) {
      rule_.durations.resize(transducer_->duration_count());
      std::iota(rule_.durations.begin(), rule_.durations.end(), 0);
    }
  }

  // Other tools' graphs let padding leak into a row, and some take only one.
  RecognizerLimits limits() const override {
    const int clips = has_front_end(metadata_) && !feels_padding_ ? 16 : 1;
    return within_window({.clip_seconds = clip_seconds_,
                          .batch_clips = clips,
                          .batch_seconds = 30,
                          .usual_clip_seconds = usual_clip_seconds_},
                         *preprocessor_);
  }

  RecognitionCapabilities capabilities() const override {
    if (!transducer_ || transducer_->gives_logits()) return beam_search_capabilities(name_, languages_, speller_);
    const std::string advice = "this bundle's joint gives only its best token, so use the checkpoint or an ONNX export";
    return {{.model = name_, .languages = languages_, .advice = {{"beam_size", advice}, {"hotwords", advice}}}};
  }

  std::vector<Recognition> recognize(std::span<const Clip> clips, const Monitor& monitor) const override {
    const std::vector<Tensor> features =
        preprocessor_->run(audio_inputs(clips, front_end_.shortest_clip(), *preprocessor_));
    const Tensor output = encoder_->run(features).at(0);
    std::vector<int64_t> lengths;
    const Tensor feature_lengths = features.at(1).to(DType::i64);
    for (const int64_t frames : feature_lengths.values<int64_t>()) {
      lengths.push_back(std::min((frames + subsampling_ - 1) / subsampling_, output.size(transducer_ ? 2 : 1)));
    }
    std::vector<Beam> beams;
    beams.reserve(clips.size());
    for (const Clip& clip : clips) beams.push_back(beam_of(clip.recording->options, speller_));
    const Emissions emissions = transducer_ ? transduce(output, lengths, beams, monitor) : ctc(output, lengths, beams);

    const double frame_seconds = static_cast<double>(subsampling_ * front_end_.hop) / kRecognizerSampleRate;
    std::vector<Recognition> results;
    results.reserve(clips.size());
    for (size_t row = 0; row < clips.size(); ++row) {
      results.push_back(
          {phrases_of(emissions[row], vocabulary_, frame_seconds, clips[row]), only_language(languages_)});
    }
    return results;
  }

 private:
  // The greedy rows go together, and each beam is a batch of its own.
  Emissions transduce(const Tensor& encoded, const std::vector<int64_t>& lengths, const std::vector<Beam>& beams,
                      const Monitor& monitor) const {
    const ProfiledStage stage("searching");
    Emissions emissions(lengths.size());
    if (std::ranges::any_of(beams, &Beam::is_greedy)) {
      std::vector<int64_t> greedy_lengths = lengths;
      for (size_t row = 0; row < beams.size(); ++row) {
        if (!beams[row].is_greedy()) greedy_lengths[row] = 0;
      }
      emissions = greedy_transducer(*transducer_->start(encoded), greedy_lengths, rule_, monitor);
    }
    for (int64_t row = 0; row < std::ssize(beams); ++row) {
      if (beams[row].is_greedy()) continue;
      emissions[row] =
          search_transducer(*transducer_->start(encoded.rows(row, 1)), lengths[row], rule_, beams[row], monitor);
    }
    return emissions;
  }

  Emissions ctc(const Tensor& scores, const std::vector<int64_t>& lengths, const std::vector<Beam>& beams) const {
    check_token_count(vocabulary_.size(), scores.size(2));
    Emissions emissions;
    for (int64_t row = 0; row < std::ssize(lengths); ++row) {
      emissions.push_back(search_ctc(scores.row(row).rows(0, lengths[row]), rule_.blank, beams[row]));
    }
    return emissions;
  }

  std::string name_;
  double clip_seconds_;
  bool feels_padding_;
  std::unique_ptr<Session> encoder_;  // With the head, for CTC.
  Metadata metadata_;
  std::vector<std::string> languages_ = known_languages(metadata_);
  int64_t subsampling_;
  FrontEnd front_end_;
  std::unique_ptr<Session> preprocessor_;
  Vocabulary vocabulary_;
  Speller speller_ = speller_of(vocabulary_);
  std::optional<double> usual_clip_seconds_;
  TransducerRule rule_;
  std::optional<TransducerGraphs> transducer_;
};

}  // namespace

std::unique_ptr<Recognizer> load_recognizer(const GraphSource& graphs, std::string name, double clip_seconds,
                                            UsualClip usual_clip) {
  return std::make_unique<ConformerRecognizer>(graphs, std::move(name), clip_seconds, usual_clip);
}

}  // namespace voxport::conformer
