#include "models/piper/settings.h"

#include "checkpoint/tensors/onnx_weights.h"
#include "models/common/config_bounds.h"

namespace voxport::piper {
namespace {

constexpr std::string_view kGeneratorPrefix = "model_g.";

// A trainer's command line may have left a list as the text of a tuple.
Config listed_setting(const Config& setting) {
  if (!setting.is_text()) return setting;
  return Config::parse_yaml(replace_all(replace_all(setting.text(), "(", "["), ")", "]"), setting.where());
}

Config item_of(const Config& list, int64_t index) {
  const std::vector<Config> items = list.items();
  require(index < std::ssize(items), "{} has {} items, and the weights call for more", list.where(), items.size());
  return items[index];
}

// Strides and dilations are in a checkpoint's hyperparameters, and in the nodes of a graph.
HifiGanConfig read_vocoder(const Config& settings, const Weights& w) {
  const Config trained = settings["hyper_parameters"];
  HifiGanConfig c{.channels = w["conv_pre"].size("weight", 0), .slope = 0.1, .is_light = w.has("resblocks.0.convs")};
  for (int64_t i = 0; i < w["ups"].count(); ++i) {
    const int64_t kernel = w["ups"][i].size("weight", 2);
    const Config rate = trained ? item_of(listed_setting(trained["upsample_rates"]), i)
                                : item_of(settings[fmt("dec.ups.{}", i)]["strides"], 0);
    c.stages.push_back({integer_within(rate, 1, std::min<int64_t>(kernel, 32)), kernel});
    require((kernel - c.stages.back().rate) % 2 == 0 && c.hop() <= 4096, "{} does not suit the vocoder", rate.where());
  }
  require(!c.stages.empty(), "its vocoder is not HiFi-GAN");
  const std::string_view dilated = c.is_light ? "convs" : "convs1";
  for (int64_t i = 0; i < w["resblocks"].count() / std::ssize(c.stages); ++i) {
    const Weights convs = w["resblocks"][i][dilated];
    HifiGanConfig::Block& block = c.blocks.emplace_back(convs[0].size("weight", 2));
    for (int64_t j = 0; j < convs.count(); ++j) {
      const Config dilation = trained ? item_of(item_of(listed_setting(trained["resblock_dilation_sizes"]), i), j)
                                      : item_of(settings[fmt("dec.resblocks.{}.{}.{}", i, dilated, j)]["dilations"], 0);
      block.dilations.push_back(integer_within(dilation, 1, 64));
    }
  }
  require(!c.blocks.empty(), "its vocoder is not HiFi-GAN");
  return c;
}

}  // namespace

Weights generator_weights(const Checkpoint& checkpoint) {
  // The exporter gives the text table of a voice with one speaker the name of the input that it lacks.
  Weights w(checkpoint, [](const std::string& name) {
    if (name == "sid") return std::string("enc_p.emb.weight");
    return name.starts_with(kGeneratorPrefix) ? name.substr(kGeneratorPrefix.size()) : name;
  });
  // Only training uses these. The first spline of the duration flow moves nothing that is kept.
  for (const char* name : {"model_d", "model_mrd", "enc_q", "dp.post_pre", "dp.post_proj", "dp.post_convs",
                           "dp.post_flows", "dp.flows.1"}) {
    w.ignore(name);
  }
  w.ignore(kOnnxConstants);
  return w;
}

Settings::Settings(const Checkpoint& checkpoint, const Weights& w)
    : symbols(w.size("enc_p.emb.weight", 0)),
      width(w.size("enc_p.emb.weight", 1)),
      layers(w["enc_p.encoder.attn_layers"].count()),
      latent(w.size("enc_p.proj.weight", 0) / 2),
      speakers(w.has("emb_g") ? w.size("emb_g.weight", 0) : 0),
      vocoder(read_vocoder(checkpoint.inner_settings(), w["dec"])) {}

}  // namespace voxport::piper
