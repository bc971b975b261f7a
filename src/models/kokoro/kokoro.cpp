#include "models/kokoro/kokoro.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <ranges>

#include "base/utf8.h"
#include "checkpoint/tensors/npz.h"
#include "checkpoint/tensors/onnx_file.h"
#include "models/kokoro/languages.h"
#include "models/kokoro/layouts.h"
#include "models/kokoro/synthesizer.h"
#include "models/kokoro/voices.h"

namespace voxport::kokoro {
namespace {

constexpr std::string_view kArchitecture = "style_text_to_speech_2";
constexpr const char* kLicense = "Apache-2.0";

// The makers' config.json has it, and the published graph's tokenizer.json.
std::map<std::string, int64_t> read_vocabulary(const Checkpoint& checkpoint, int64_t tokens) {
  Config listed = checkpoint.config("config.json")["vocab"];
  if (!listed)
    listed = Config::parse_json(checkpoint.file("tokenizer.json").view(), "tokenizer.json")["model"]["vocab"];
  std::map<std::string, int64_t> vocabulary;
  for (const auto& [symbol, id] : listed.entries()) {
    const std::u32string characters = to_code_points(symbol);
    require(characters.size() == 1 && characters[0] >= U' ' && id.integer() >= 0 && id.integer() < tokens,
            "{} is not one character with an id below {}", id.where(), tokens);
    vocabulary[symbol] = id.integer();
  }
  // sherpa-onnx looks the pause up by this name.
  vocabulary.emplace("$", 0);
  return vocabulary;
}

class KokoroModel : public Model {
 public:
  explicit KokoroModel(const Checkpoint& checkpoint)
      : checkpoint_(checkpoint),
        settings_(checkpoint, model_weights(checkpoint)),
        vocabulary_(read_vocabulary(checkpoint, settings_.tokens)),
        voices_(voices_of(checkpoint)) {
    require(settings_.positions >= kVoiceRows + 2, "it has {} positions, and Kokoro has {}", settings_.positions,
            kVoiceRows + 2);
  }

  ModelFacts facts() const override {
    return {.config = {{"text encoder", fmt("ALBERT, {} layers of {} heads", settings_.layers, settings_.heads)},
                       {"frame", fmt("{} samples at {} Hz", 2 * settings_.samples_per_point(), kSampleRate)},
                       {"voices", voices_.empty() ? "none" : join(std::views::keys(voices_))}},
            .front_end = {{"kind", "espeak-ng's phonemes"}},
            .vocabulary_size = settings_.tokens,
            .license = kLicense,
            .credit = "Kokoro, by hexgrad"};
  }

  Layout layout(const LayoutRequest& request) const override {
    const bool for_clients = request.layout == kClientLayout;
    const Weights weights = model_weights(checkpoint_);
    Layout layout{for_clients ? std::vector{whole_graph(weights, settings_)} : split_graphs(weights, settings_)};
    weights.check_all_used();
    for (const auto& [symbol, id] : vocabulary_) layout.files[kTokensFile] += fmt("{} {}\n", symbol, id);
    if (!voices_.empty()) layout.files[kVoicesFile] = joined_voices(voices_);
    layout.graphs[0].metadata()[kVoiceNamesKey] = join(std::views::keys(voices_), ",");
    if (for_clients) add_for_clients(layout);
    return layout;
  }

 private:
  // Without voices of its own, it lets sherpa-onnx take the file of any one.
  void add_for_clients(Layout& layout) const {
    layout.graphs[0].metadata().insert({{"model_type", "kokoro"},
                                        {"language", "English"},
                                        {"voice", "en-us"},
                                        {"has_espeak", "1"},
                                        {"sample_rate", fmt("{}", kSampleRate)},
                                        {"style_dim", fmt("{},1,{}", kVoiceRows, kStyleSize)},
                                        {"n_speakers", fmt("{}", std::max<size_t>(voices_.size(), 1))},
                                        {"kokoro_config", nlohmann::json{{"vocab", vocabulary_}}.dump()}});
    Voices arrays;
    for (const auto& [name, styles] : voices_) arrays[name] = styles.reshaped({kVoiceRows, 1, kStyleSize});
    if (!arrays.empty()) layout.files["voices.npz"] = npz_bytes(arrays);
  }

  Checkpoint checkpoint_;
  Settings settings_;
  std::map<std::string, int64_t> vocabulary_;
  Voices voices_;
};

bool is_kokoro(const Checkpoint& checkpoint) {
  const auto has = [&](std::string_view ending) {
    return std::ranges::any_of(std::views::keys(checkpoint.tensors()),
                               [&](const std::string& name) { return name.ends_with(ending); });
  };
  return has("generator.noise_convs.0.bias") && has("albert_layers.0.ffn.bias");
}

bool has_its_config(const fs::path& folder) {
  std::error_code error;
  return fs::is_regular_file(folder / "config.json", error) &&
         Bytes::map(folder / "config.json").view().find(kArchitecture) != std::string_view::npos;
}

// By its name, or by the config.json beside or above it.
std::optional<PublishedGraph> find_graph(const fs::path& path) {
  const auto is_published = [](const fs::path& file) {
    const fs::path folder = file.parent_path();
    return file.extension() == kOnnxExtension && fs::exists(file) &&
           (ascii_lower(file.filename().string()).starts_with("kokoro") || has_its_config(folder) ||
            (folder.filename() == "onnx" && has_its_config(folder.parent_path())));
  };
  if (!fs::is_directory(path)) return is_published(path) ? std::optional(PublishedGraph{path}) : std::nullopt;
  std::error_code unreadable;
  for (const fs::path& file : fs::directory_iterator(path, unreadable)) {
    if (is_published(file)) return PublishedGraph{file};
  }
  return std::nullopt;
}

std::vector<ListedVoice> list_voices(std::string_view /*language*/, const SmallFiles& /*files*/) {
  std::vector<ListedVoice> voices;
  for (const Language& language : languages()) {
    for (const std::string_view name : split(language.espeak_voice.empty() ? "" : language.voices, ' '))
      voices.push_back(
          {.model = "kokoro", .voice = std::string(name), .language = std::string(language.tag), .license = kLicense});
  }
  return voices;
}

}  // namespace

Family family() {
  return {
      .name = "kokoro",
      .loader = {kSynthesize, load_synthesizer},
      .layouts = {{"onnx", kClientLayout, {"kokoro_onnx.Kokoro({model}, {voices.npz})"}}, {"onnx", "voxport"}},
      .architectures = {kArchitecture},
      .is_checkpoint = is_kokoro,
      .open = open_as<KokoroModel>,
      .is_export = [](const Metadata& metadata) { return metadata.text_or("model_type", "") == "kokoro"; },
      .published = {.find = find_graph, .advice = "for Kokoro keep its config.json and tokenizer.json with the file"},
      .list_voices = list_voices};
}

}  // namespace voxport::kokoro
