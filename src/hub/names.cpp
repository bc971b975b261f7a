#include "hub/names.h"

#include <algorithm>
#include <array>

#include "base/ascii.h"
#include "base/error.h"
#include "base/spelling.h"
#include "hub/http.h"

namespace voxport {
namespace {

constexpr auto kShortNames = std::to_array<ShortName>({
    {"whisper-tiny", "openai/whisper-tiny"},
    {"whisper-tiny.en", "openai/whisper-tiny.en"},
    {"whisper-base", "openai/whisper-base"},
    {"whisper-base.en", "openai/whisper-base.en"},
    {"whisper-small", "openai/whisper-small"},
    {"whisper-small.en", "openai/whisper-small.en"},
    {"whisper-medium", "openai/whisper-medium"},
    {"whisper-medium.en", "openai/whisper-medium.en"},
    {"whisper-large", "openai/whisper-large"},
    {"whisper-large-v2", "openai/whisper-large-v2"},
    {"whisper-large-v3", "openai/whisper-large-v3"},
    {"whisper-large-v3-turbo", "openai/whisper-large-v3-turbo"},
    {"whisper-turbo", "openai/whisper-large-v3-turbo"},
    {"wav2vec2-base", "facebook/wav2vec2-base-960h"},
    {"sensevoice", "FunAudioLLM/SenseVoiceSmall"},
    {"iic/SenseVoiceSmall", "FunAudioLLM/SenseVoiceSmall"},
    {"gigaam-v3-ctc", "ai-sage/GigaAM-v3", "ctc"},
    {"gigaam-v3-rnnt", "ai-sage/GigaAM-v3", "rnnt"},
    {"gigaam-v3-e2e-ctc", "ai-sage/GigaAM-v3", "e2e_ctc"},
    {"gigaam-v3-e2e-rnnt", "ai-sage/GigaAM-v3", "e2e_rnnt"},
    {"parakeet-tdt-v2", "nvidia/parakeet-tdt-0.6b-v2"},
    {"parakeet-tdt-v3", "nvidia/parakeet-tdt-0.6b-v3"},
    {"haas-ja", "third-intelligence/Haas-ja-v1.0"},
    // An open copy of the makers' gated repository. Its owner is not verified, hence the commit.
    {"community-1", "pyannote-community/speaker-diarization-community-1", "8a527374977391da736e0daaef26855d949d9685"},
    {"kokoro", "onnx-community/Kokoro-82M-v1.0-ONNX"},
    {"speecht5", "microsoft/speecht5_tts"},
    {"qwen3-tts-0.6b", "Qwen/Qwen3-TTS-12Hz-0.6B-CustomVoice"},
    {"qwen3-tts-0.6b-base", "Qwen/Qwen3-TTS-12Hz-0.6B-Base"},
    {"qwen3-tts-1.7b", "Qwen/Qwen3-TTS-12Hz-1.7B-CustomVoice"},
    {"qwen3-tts-1.7b-base", "Qwen/Qwen3-TTS-12Hz-1.7B-Base"},
    {"qwen3-tts-1.7b-design", "Qwen/Qwen3-TTS-12Hz-1.7B-VoiceDesign"},
});

constexpr std::string_view kPiperVoices = "rhasspy/piper-voices";
constexpr std::string_view kWhisperPrefix = "whisper-";

// The hub's own rule. The cache relies on "--" being in no name.
bool is_name(std::string_view name) {
  const auto is_word = [](char c) { return is_ascii_letter_or_digit(c) || c == '_'; };
  return !name.empty() && name.size() <= 96 && is_word(name.front()) && is_word(name.back()) &&
         name.find("--") == name.npos && name.find("..") == name.npos &&
         std::ranges::all_of(name, [&](char c) { return is_word(c) || c == '-' || c == '.'; });
}

// The voice en_US-ljspeech-medium is in en/en_US/ljspeech/medium.
std::optional<HubModel> piper_voice(std::string_view voice) {
  const std::string folder = fmt("{}/{}", voice.substr(0, voice.find('_')), replace_all(voice, "-", "/"));
  if (split(folder, '/').size() != 4 || !is_safe_relative_path(folder)) return std::nullopt;
  return HubModel{.id = std::string(kPiperVoices), .folder = folder};
}

bool remove_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

// Whisper's sizes are names by themselves, as in OpenAI's package, where "large" is the latest.
std::optional<HubModel> parse_short_name(std::string_view name) {
  const std::string lower = ascii_lower(name);
  const std::string as_size = fmt("{}{}", kWhisperPrefix, lower == "large" ? "large-v3" : lower);
  for (const ShortName& entry : kShortNames) {
    if (ascii_lower(entry.name) != lower && entry.name != as_size) continue;
    return HubModel{.id = std::string(entry.id), .revision = std::string(entry.revision)};
  }
  return std::nullopt;
}

// Leaves the path, if `name` is an address on the hub.
bool remove_host(std::string_view& name) {
  std::string_view rest = name;
  if (!remove_prefix(rest, "https://")) remove_prefix(rest, "http://");
  remove_prefix(rest, "www.");
  if (!remove_prefix(rest, "huggingface.co/") && !remove_prefix(rest, "hf.co/")) return false;
  name = rest.substr(0, rest.find_first_of("?#"));
  if (name.ends_with('/')) name.remove_suffix(1);
  return true;
}

// OWNER/NAME/tree/REVISION[/FOLDER]
std::optional<HubModel> parse_folder_page(std::span<const std::string_view> parts) {
  if (parts.size() < 4 || !is_name(parts[0]) || !is_name(parts[1]) || parts[2] != "tree") return std::nullopt;
  HubModel model{fmt("{}/{}", parts[0], parts[1]), url_decode(parts[3]), url_decode(join(parts.subspan(4), "/"))};
  const bool is_safe =
      is_safe_relative_path(model.revision) && (parts.size() == 4 || is_safe_relative_path(model.folder));
  return is_safe ? std::optional(std::move(model)) : std::nullopt;
}

std::optional<HubModel> parse_name(std::string_view name) {
  const bool is_address = remove_host(name);
  if (is_address) {
    if (auto model = parse_folder_page(split(name, '/'))) return model;
  } else if (remove_prefix(name, "piper/")) {
    return piper_voice(name);
  }

  const size_t colon = name.find(':');
  const std::string_view id = name.substr(0, colon);
  HubModel model = (is_address ? std::nullopt : parse_short_name(id)).value_or(HubModel{.id = std::string(id)});
  const std::vector<std::string_view> parts = split(model.id, '/');
  if (parts.size() != 2 || !std::ranges::all_of(parts, is_name)) return std::nullopt;
  if (colon == name.npos) return model;
  model.folder = name.substr(colon + 1);
  return is_safe_relative_path(model.folder) ? std::optional(model) : std::nullopt;
}

}  // namespace

std::span<const ShortName> short_names() { return kShortNames; }

std::optional<HubModel> hub_model(std::string_view name, std::string_view revision) {
  std::optional<HubModel> model = parse_name(name);
  if (!model || revision.empty()) return model;
  if (!is_safe_relative_path(revision)) fail_usage("'{}' cannot be a branch, a tag or a commit", revision);
  model->revision = revision;
  return model;
}

std::string folder_name(std::string_view id, std::string_view folder) {
  const std::string voice = replace_all(folder.substr(folder.find('/') + 1), "/", "-");
  const bool is_voice = piper_voice(voice) == HubModel{.id = std::string(id), .folder = std::string(folder)};
  return is_voice ? "piper/" + voice : fmt("{}:{}", id, folder);
}

std::string naming_advice(std::string_view name) {
  if (piper_voice(name) && name.find('_') < name.find('-')) return fmt("did you mean piper/{}?", name);
  constexpr size_t kSharedStart = 3;
  std::vector<std::string> names;
  std::vector<std::string_view> similar;
  for (const ShortName& entry : kShortNames) {
    names.emplace_back(entry.name);
    if (std::string_view size = entry.name; remove_prefix(size, kWhisperPrefix)) names.emplace_back(size);
    if (entry.name.starts_with(ascii_lower(name.substr(0, kSharedStart)))) similar.push_back(entry.name);
  }
  if (const std::string nearest = nearest_name(name, names); !nearest.empty()) return fmt("did you mean {}?", nearest);
  if (similar.empty()) return "give a short name such as whisper-base, or a hub id such as openai/whisper-base";
  return "the short names like it are " + join(similar);
}

std::string similar_id(std::string_view id) {
  std::vector<std::string> ids;
  ids.reserve(kShortNames.size());
  for (const ShortName& entry : kShortNames) ids.emplace_back(entry.id);
  const std::string nearest = nearest_name(id, ids);
  return nearest == id ? "" : nearest;
}

bool is_safe_relative_path(std::string_view path) {
  const auto is_odd = [](unsigned char c) { return c < ' ' || c == 0x7F || c == '\\'; };
  const auto is_step = [](std::string_view part) { return !part.empty() && part != "." && part != ".."; };
  return !path.empty() && std::ranges::none_of(path, is_odd) && std::ranges::all_of(split(path, '/'), is_step);
}

bool is_hexadecimal(std::string_view text, size_t length) {
  return text.size() == length && text.find_first_not_of("0123456789abcdef") == text.npos;
}

}  // namespace voxport
