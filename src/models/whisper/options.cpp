#include "models/whisper/options.h"

namespace voxport::whisper {

const OptionTable<Options>& option_table() {
  static const auto table =
      OptionTable<Options>{option("whole_windows", &Options::whole_windows,
                                  "Compute the silence after a clip too, as the makers do; slower")}
          .heading("Whisper");
  return table;
}

}  // namespace voxport::whisper
