#include "models/qwen3/prompt.h"

#include <algorithm>

namespace voxport::qwen3 {
namespace {

template <class T>
void append(std::vector<T>& track, std::span<const std::type_identity_t<T>> more) {
  track.insert(track.end(), more.begin(), more.end());
}

// The turns of a chat, up to where the assistant's begins. The codec's track is empty beside them.
std::vector<int64_t> opening(const LanguageModel& model, const std::string& instruction) {
  const Settings::TextIds& id = model.settings().text;
  const std::vector<int64_t> new_line = model.tokenize("\n");
  std::vector<int64_t> ids;
  if (!instruction.empty()) {
    ids.push_back(id.turn_start);
    append(ids, model.tokenize("user\n" + instruction));
    ids.push_back(id.turn_end);
    append(ids, new_line);
  }
  ids.insert(ids.end(), {id.turn_start, id.assistant});
  append(ids, new_line);
  return ids;
}

// The ids that say the language and the preset.
std::vector<int64_t> choices(const Conditioning& conditioning, const Settings::CodecIds& id) {
  std::vector<int64_t> ids = conditioning.language
                                 ? std::vector{id.think, id.think_begin, *conditioning.language, id.think_end}
                                 : std::vector{id.no_think, id.think_begin, id.think_end};
  if (conditioning.voice.preset) ids.push_back(*conditioning.voice.preset);
  return ids;
}

}  // namespace

// text:   opening   pad...              begin   voice's text, text, end   pad...
// codec:  nothing   choices, x-vector   pad     pad..., unless streaming  begin, voice's frames
Prompt::Prompt(const LanguageModel& model, const Conditioning& conditioning, std::span<const int64_t> text) {
  const Settings& c = model.settings();
  const Voice& voice = conditioning.voice;
  const int64_t width = c.talker.width;
  std::vector<int64_t> text_ids = opening(model, conditioning.instruction);
  std::vector<float> codec_track(text_ids.size() * width);
  const auto positions = [&] { return std::ssize(codec_track) / width; };

  append(codec_track, model.embed_codec_ids(choices(conditioning, c.codec)).values<const float>());
  append(codec_track, voice.speaker_embedding);
  text_ids.resize(positions(), c.text.pad);
  text_ids.push_back(c.text.begin);
  append(text_ids, model.tokenize(voice.text));
  append(text_ids, text);
  text_ids.push_back(c.text.end);

  std::vector<int64_t> codec_ids(conditioning.streaming_text ? 1 : std::ssize(text_ids) - positions(), c.codec.pad);
  codec_ids.push_back(c.codec.begin);
  append(codec_track, model.embed_codec_ids(codec_ids).values<const float>());
  if (!voice.codes.empty()) append(codec_track, model.embed_frames(voice.codes).values<const float>());
  text_ids.push_back(c.text.pad);

  text_track_ = model.embed_text(text_ids);
  for (int64_t position = 0; position < positions(); ++position)
    add_text_at(position, std::span(codec_track).subspan(position * width, width));
  prefill_ = Tensor::of<float>(codec_track, {1, positions(), width});
}

void Prompt::add_text(int64_t frame, std::span<float> embedding) const {
  add_text_at(prefill_.size(1) + frame, embedding);
}

void Prompt::add_text_at(int64_t position, std::span<float> sum) const {
  const int64_t row = std::min(position, text_track_.size(0) - 1);
  const std::span<const float> text = text_track_.values<const float>().subspan(row * sum.size(), sum.size());
  std::ranges::transform(sum, text, sum.begin(), std::plus());
}

}  // namespace voxport::qwen3
