#include "models/kokoro/voices.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "base/ascii.h"
#include "base/error.h"
#include "checkpoint/archive/failed_download.h"
#include "checkpoint/archive/zip.h"
#include "checkpoint/model_files.h"
#include "checkpoint/tensors/npz.h"
#include "checkpoint/tensors/torch.h"
#include "models/kokoro/settings.h"

namespace voxport::kokoro {
namespace {

constexpr size_t kRowBytes = kStyleSize * sizeof(float);
// Voices of the first release have a row or two more.
constexpr int64_t kMostRows = 512;

Tensor checked_voice(const StoredTensor& stored) {
  const int64_t rows = element_count(stored.sizes) / kStyleSize;
  require(!stored.sizes.empty() && stored.sizes.back() == kStyleSize && rows >= kVoiceRows && rows <= kMostRows,
          "it holds an array {}, and a Kokoro voice is {} rows of {} numbers", to_string(stored.sizes), kVoiceRows,
          kStyleSize);
  const Tensor voice = stored.load().to(DType::f32).reshaped({rows, kStyleSize}).rows(0, kVoiceRows);
  // The released voices stay below 2.
  require(std::ranges::all_of(voice.values<const float>(), [](float value) { return std::fabs(value) < 1000; }),
          "it holds a NaN or a huge number, so it is no Kokoro voice");
  return voice;
}

// The names go into a list with commas, and into blends.
bool is_voice_name(std::string_view name) {
  return !name.empty() &&
         std::ranges::all_of(name, [](char c) { return is_ascii_letter_or_digit(c) || c == '_' || c == '-'; });
}

struct Share {
  std::string name;
  double weight = 1;
};

Share parse_share(std::string_view text) {
  const size_t mark = text.find_first_of(":(");
  Share share{ascii_lower(trim(text.substr(0, mark)))};
  if (mark == text.npos) return share;
  std::string_view number = trim(text.substr(mark + 1));
  if (text[mark] == '(' && number.ends_with(')')) number.remove_suffix(1);
  share.weight = parse_number(number).value_or(0);
  if (!(share.weight > 0 && share.weight <= 1e6))
    fail_option("voice", "the weight in '{}' is not a positive number; a blend is like af_heart:2,af_sky:1", text);
  return share;
}

}  // namespace

Tensor read_voice(const Bytes& file) {
  if (is_npy(file)) return checked_voice(read_npy(file));
  if (is_zip(file)) return checked_voice(read_torch_tensor(file));
  refuse_lfs_pointer(file);
  const auto rows = static_cast<int64_t>(file.size() / kRowBytes);
  require(file.size() % kRowBytes == 0 && rows >= kVoiceRows && rows <= kMostRows,
          "it has {} bytes; a Kokoro voice is {} rows of {} float32 numbers ({} bytes), or those in a .pt or .npy file",
          file.size(), kVoiceRows, kStyleSize, kVoiceRows * kRowBytes);
  const Sizes sizes = {rows, kStyleSize};
  return checked_voice({DType::f32, sizes, [&] { return Tensor::view(DType::f32, sizes, file); }});
}

Voices voices_of(const Checkpoint& checkpoint) {
  Voices voices;
  for (const std::string& file : checkpoint.file_names(kVoicesFolder)) {
    const std::string name = ascii_lower(fs::path(file).stem().string());
    if (is_voice_file_name(file) && is_voice_name(name) && !voices.contains(name))
      voices[name] = with_context(file, [&] { return read_voice(checkpoint.file(file)); });
  }
  for (const std::string& file : checkpoint.file_names()) {
    if (!is_voice_archive_name(file) || !is_zip(checkpoint.file(file))) continue;
    with_context(file, [&] {
      for (const auto& [name, stored] : read_npz(checkpoint.file(file))) {
        if (is_voice_name(name)) voices.emplace(ascii_lower(name), checked_voice(stored));
      }
    });
  }
  return voices;
}

std::string joined_voices(const Voices& voices) {
  std::string joined;
  for (const auto& [name, voice] : voices) joined += voice.bytes();
  return joined;
}

Voices split_voices(const Bytes& joined, std::span<const std::string_view> names) {
  Voices voices;
  const size_t size = names.empty() ? 0 : joined.size() / names.size();
  require(size * names.size() == joined.size() && (names.empty() || size >= kVoiceRows * kRowBytes),
          "its file of voices has {} bytes, which are not {} voices", joined.size(), names.size());
  for (size_t i = 0; i < names.size(); ++i)
    voices[ascii_lower(names[i])] =
        Tensor::view(DType::f32, {kVoiceRows, kStyleSize}, joined.slice(i * size, kVoiceRows * kRowBytes));
  return voices;
}

Tensor blend_voices(const Voices& voices, std::string_view blend) {
  std::vector<Share> shares;
  double total = 0;
  const std::string with_commas = replace_all(blend, "+", ",");
  for (const std::string_view part : split(with_commas, ',')) total += shares.emplace_back(parse_share(part)).weight;
  Tensor result = Tensor::zeros(DType::f32, {kVoiceRows, kStyleSize});
  for (const auto& [name, weight] : shares) {
    if (!voices.contains(name)) {
      const auto names = std::views::keys(voices);
      fail_option("voice", "Kokoro has no voice '{}'{}", name,
                  voices.empty()
                      ? " in this copy, which came without a folder of voices; give the file of one as `voice_file`"
                      : "; choose from: " + join(names));
    }
    const auto share = static_cast<float>(weight / total);
    const std::span<float> sums = result.values<float>();
    std::ranges::transform(sums, voices.at(name).values<const float>(), sums.begin(),
                           [&](float sum, float value) { return sum + (share * value); });
  }
  return result;
}

}  // namespace voxport::kokoro
