#include "models/speecht5/options.h"

namespace voxport::speecht5 {

const OptionTable<Options>& option_table() {
  static const auto table =
      OptionTable<Options>{
          option("threshold", &Options::threshold, "The stop probability at which a sentence ends")
              .range(0)
              .by_default("0.5"),
          option("min_length_ratio", &Options::min_length_ratio, "The least frames for each token of text")
              .range(0)
              .by_default("0")
              .restricted(),
          option("max_length_ratio", &Options::max_length_ratio, "The most frames for each token of text")
              .range(0)
              .by_default("20")
              .restricted(),
      }
          .heading("SpeechT5");
  return table;
}

}  // namespace voxport::speecht5
