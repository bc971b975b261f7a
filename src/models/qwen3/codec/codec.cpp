#include "models/qwen3/codec/codec.h"

#include "base/error.h"
#include "models/qwen3/codec/decoder.h"
#include "models/qwen3/codec/encoder.h"
#include "models/qwen3/codec/names.h"

namespace voxport::qwen3 {
namespace {

constexpr std::string_view kFolder = "speech_tokenizer";

Shape frames_of(int64_t width) { return {Dim::named("batch"), Dim::named("frames"), width}; }

Graph encoder_graph(const Weights& w, const CodecEncoderConfig& c) {
  Graph graph(kCodecEncoderGraph);
  const Value audio = graph.input("audio", DType::f32, {Dim::named("batch"), 1, Dim::named("samples")});
  graph.output("audio_codes", audio_to_codes(squeeze(audio, 1), w, c));
  // The least rounding changes a code, and with it all the later ones of its frame.
  graph.keep_fp32();
  return graph;
}

Graph decoder_graph(const Weights& w, const CodecDecoderConfig& c) {
  Graph graph(kCodecDecoderGraph);
  Past none;
  const Value latents = codes_to_latents(graph.input("audio_codes", DType::i64, frames_of(c.groups)), none, w, c);
  graph.output("waveform", latents_to_waveform(latents, none, w, c));
  return graph;
}

// The two streaming graphs do not declare their states. An engine would keep those to itself, and a voice's state
// after its reference is worth copying.
Graph latent_stream_graph(const Weights& w, const CodecDecoderConfig& c) {
  Graph graph(kLatentStreamGraph);
  Past past(graph);
  graph.output("latents", codes_to_latents(graph.input("audio_codes", DType::i64, frames_of(c.groups)), past, w, c));
  past.add_outputs();
  return graph;
}

Graph wave_stream_graph(const Weights& w, const CodecDecoderConfig& c) {
  Graph graph(kWaveStreamGraph);
  Past past(graph);
  graph.output("waveform",
               latents_to_waveform(graph.input("latents", DType::f32, frames_of(c.latent_width)), past, w, c));
  past.add_outputs();
  graph.metadata()[kContextFramesKey] = fmt("{}", waveform_context_frames(c));
  return graph;
}

}  // namespace

Codec::Codec(Checkpoint checkpoint) : checkpoint_(std::move(checkpoint)), config_(checkpoint_.config("config.json")) {}

Codec Codec::of_model(const Checkpoint& model) {
  const Checkpoint codec = model.subfolder(kFolder);
  return with_context(kFolder, [&] {
    codec.config("config.json")["model_type"].expect({kCodecModelType});
    return Codec(codec);
  });
}

Facts Codec::facts() const {
  const CodecDecoderConfig& c = config_.decoder;
  return {{"codec", fmt("{} codes of {} for each {} samples at {} Hz", c.groups, c.codebook_size, c.frame_samples(),
                        config_.sample_rate)}};
}

std::vector<Graph> Codec::graphs(const CodecGraphs& wanted) const {
  std::vector<Graph> graphs;
  with_context("the codec", [&] {
    const Weights w(checkpoint_);
    if (wanted.encoder) {
      graphs.push_back(encoder_graph(w["encoder"], config_.encoder));
    } else {
      w.ignore("encoder");
    }
    if (wanted.one_pass) graphs.push_back(decoder_graph(w["decoder"], config_.decoder));
    graphs.push_back(latent_stream_graph(w["decoder"], config_.decoder));
    graphs.push_back(wave_stream_graph(w["decoder"], config_.decoder));
    w.check_all_used();
  });
  for (Graph& graph : graphs) {
    graph.metadata()[kSampleRateKey] = fmt("{}", config_.sample_rate);
    graph.metadata()[kFrameSamplesKey] = fmt("{}", config_.decoder.frame_samples());
    graph.metadata()[kCodebookSizeKey] = fmt("{}", codebook_size());
  }
  return graphs;
}

}  // namespace voxport::qwen3
