#include "models/speecht5/voice.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "checkpoint/archive/zip.h"
#include "checkpoint/tensors/npz.h"

namespace voxport::speecht5 {
namespace {

constexpr std::string_view kUsualSpeaker = "slt";
constexpr std::array<std::string_view, 7> kSpeakers = {"awb", "bdl", "clb", "jmk", "ksp", "rms", "slt"};
// The library has a vector for each recording. slt's of this one is the voice of transformers' examples.
constexpr std::string_view kUsualRecording = "arctic_a0508.npy";

Tensor read_vector(const Bytes& file, int64_t size) {
  Tensor vector;
  if (is_npy(file)) {
    const StoredTensor stored = read_npy(file);
    require(element_count(stored.sizes) == size, "it holds an array {}, and the model takes an x-vector of {} numbers",
            to_string(stored.sizes), size);
    vector = stored.load().to(DType::f32).reshaped({size});
  } else {
    require(file.size() == size * sizeof(float),
            "it has {} bytes; an x-vector for this model is a .npy file of {} numbers, or those as {} bytes of float32",
            file.size(), size, size * sizeof(float));
    vector = Tensor::view(DType::f32, {size}, file);
  }
  float squares = 0;
  for (const float value : vector.values<const float>()) squares += value * value;
  require(std::isfinite(squares), "it holds a NaN or a huge number, so it is no x-vector");
  return vector;
}

// Members are named as in spkrec-xvect/cmu_us_slt_arctic-wav-arctic_a0508.npy.
Bytes library_member(const Bytes& library, std::string_view speaker) {
  require(is_zip(library), "it is not a zip archive; get it again with `force_download`");
  const ZipEntries members = index_zip(library);
  const std::string start = fmt("cmu_us_{}_arctic-", speaker);
  const Storage* chosen = nullptr;
  for (const auto& [path, member] : members) {
    const std::string_view name = std::string_view(path).substr(path.rfind('/') + 1);
    if (!name.starts_with(start) || !name.ends_with(".npy")) continue;
    if (chosen == nullptr || name.ends_with(kUsualRecording)) chosen = &member;
  }
  require(chosen != nullptr, "it has no x-vector of {}", speaker);
  return chosen->read();
}

}  // namespace

std::vector<std::string> speaker_names() { return {kSpeakers.begin(), kSpeakers.end()}; }

bool looks_like_x_vector(const fs::path& file, int64_t size) {
  const Bytes bytes = Bytes::map(file);
  return is_npy(bytes) || bytes.size() == size * sizeof(float);
}

Tensor read_voice(const SynthesisOptions& options, int64_t size) {
  const bool named = options.voice_file.empty();
  const fs::path& path = named ? options.voice_library : options.voice_file;
  require(!path.empty(), "a voice by name needs {} of the data set {}", kArcticVoices.file, kArcticVoices.data_set);
  return with_context(fmt("cannot take the voice from {}", path), [&] {
    const std::string speaker = ascii_lower(options.voice.empty() ? kUsualSpeaker : options.voice);
    return read_vector(named ? library_member(Bytes::map(path), speaker) : Bytes::map(path), size);
  });
}

}  // namespace voxport::speecht5
