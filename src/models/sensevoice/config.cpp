#include "models/sensevoice/config.h"

#include <cmath>

#include "base/files/text_file.h"

namespace voxport::sensevoice {
namespace {

// The configs name a file by its path on the machine that trained the model; only the last part counts here.
std::string side_file_name(const Checkpoint& checkpoint, std::string_view section, std::string_view key,
                           std::string_view usual_name) {
  for (const Config& config : {checkpoint.config("configuration.json")["file_path_metas"], main_config(checkpoint)}) {
    const std::string path = config[section][key].text_or("");
    std::string name = path.substr(path.find_last_of("/\\") + 1);
    if (!name.empty() && checkpoint.has_file(name)) return name;
  }
  return std::string(usual_name);
}

// The bracketed list that follows `tag` in Kaldi's text format.
std::vector<float> kaldi_vector(std::string_view text, std::string_view tag, int64_t size) {
  const size_t open = text.find('[', text.find(tag));
  const size_t close = text.find(']', open);
  require(close != std::string_view::npos, "there is no list of numbers after {}", tag);
  const std::string list = replace_all(replace_all(text.substr(open + 1, close - open - 1), "\n", " "), "\t", " ");
  std::vector<float> values;
  for (const std::string_view field : split(list, ' ')) {
    if (field.empty()) continue;
    values.push_back(static_cast<float>(parse_number(field).value_or(NAN)));
    require(std::isfinite(values.back()), "'{}' after {} is not a number", field, tag);
  }
  require(std::ssize(values) == size, "{} has {} numbers, but the config calls for {}", tag, values.size(), size);
  return values;
}

FrontEnd read_front_end(const Checkpoint& checkpoint) {
  const Config config = main_config(checkpoint);
  config["frontend"].expect({"WavFrontend"});
  const Config front = config["frontend_conf"];
  // sherpa-onnx has no way to be told other values.
  front["fs"].expect({"16000"});
  front["window"].expect({"hamming"});
  front["frame_length"].expect({"25"});
  front["frame_shift"].expect({"10"});
  front["snip_edges"].expect({"true"});
  front["upsacle_samples"].expect({"true"});

  FrontEnd result{.stacked = front["lfr_m"].size(), .skipped = front["lfr_n"].size()};
  const int64_t width = front["n_mels"].size() * result.stacked;
  const std::string name = side_file_name(checkpoint, "frontend_conf", "cmvn_file", "am.mvn");
  const Bytes statistics = checkpoint.file(name);
  with_context(name, [&] {
    const std::string text = decode_text(statistics.view());
    result.shift = kaldi_vector(text, "<AddShift>", width);
    result.scale = kaldi_vector(text, "<Rescale>", width);
  });
  return result;
}

Vocabulary read_vocabulary(const Checkpoint& checkpoint) {
  const std::string name =
      side_file_name(checkpoint, "tokenizer_conf", "bpemodel", "chn_jpn_yue_eng_ko_spectok.bpe.model");
  const Bytes model = checkpoint.file(name);
  return with_context(name, [&] { return Vocabulary::from_sentencepiece(model); });
}

}  // namespace

Config main_config(const Checkpoint& checkpoint) { return checkpoint.config("config.yaml"); }

Settings::Settings(const Checkpoint& checkpoint)
    : front_end(read_front_end(checkpoint)), vocabulary(read_vocabulary(checkpoint)) {
  const Config config = main_config(checkpoint);
  config["encoder"].expect({"SenseVoiceEncoderSmall"});
  config["model_conf"]["blank_id"].expect({"0"});
  const Config encoder = config["encoder_conf"];
  encoder["input_layer"].expect({"pe"});
  encoder["normalize_before"].expect({"true"});
  encoder["concat_after"].expect({"false"});
  encoder["selfattention_layer_type"].expect({"sanm"});
  width = encoder["output_size"].size();
  heads = encoder["attention_heads"].size();
  hidden = encoder["linear_units"].size();
  blocks = encoder["num_blocks"].size();
  tp_blocks = encoder["tp_blocks"].integer_or(0);
  kernel = encoder["kernel_size"].size();
  kernel_shift = std::max<int64_t>(encoder["sanm_shfit"].integer_or(0), 0);
  require(kernel_shift <= kernel / 2, "{} moves the kernel past its own frame", encoder["sanm_shfit"].where());
}

}  // namespace voxport::sensevoice
