#include "convert/options.h"

#include <algorithm>

#include "engine/options.h"
#include "formats/format.h"

namespace voxport {
namespace {

// From "2%" or "0.02" to 0.02.
void set_drift(std::optional<double>& drift, std::string_view text) {
  const bool is_percent = text.ends_with('%');
  drift = parse_number(trim(text.substr(0, text.size() - (is_percent ? 1 : 0)))).value_or(-1) / (is_percent ? 100 : 1);
  if (drift >= 0 && drift < 1) return;
  fail_option("max_drift", "`max_drift` is a percentage below 100, such as 1%, or a fraction such as 0.01; not '{}'",
              text);
}

void add_precisions(std::vector<Precision>& precisions, std::string_view list) {
  for (const std::string_view name : split(list, ',')) {
    const Precision precision = parse_precision(trim(name), precision_names());
    if (std::ranges::count(precisions, precision) == 0) precisions.push_back(precision);
  }
}

}  // namespace

const OptionTable<ExportOptions>& export_options() {
  using Options = ExportOptions;
  static const OptionTable<Options> table{
      option("to", &Options::format, "One of " + join(format_names()),
             [](std::string& format, std::string_view name) { format = ascii_lower(name); })
          .placeholder("FORMAT")
          .choices(format_names()),
      option("precision", &Options::precisions, "Any of " + join(precision_names(), ","), add_precisions)
          .placeholder("LIST")
          .choices(precision_names())
          .by_default("fp32, unless the runtime needs fp16"),
      option("group_size", &Options::group_size, "For int4: the weights that share a scale").by_default("128"),
      option("opset", &Options::opset, "The version of the standard operators, from 13").by_default("17"),
      option("window", &Options::window_seconds, "For a format with fixed shapes: the audio taken at once")
          .placeholder("SECONDS")
          .by_default("15"),
      option("layout", &Options::layout, "The runtime to write for")
          .placeholder("NAME")
          .by_default("the family's usual one"),
      option("max_drift", &Options::max_drift, "Raise the costliest layers until the output is this close to fp32's",
             set_drift)
          .placeholder("PERCENT"),
      option("calibrate", &Options::calibration, "The speech or text to measure that on")
          .placeholder("FILE|DIR")
          .by_default("built in"),
      option("plan", &Options::plan, "Quantize as an earlier `max_drift` chose"),
      option("verify", &Options::verify, "Check what was written").same_result(),
      option("overwrite", &Options::overwrite, "Replace another model's bundle, and foreign or edited files")
          .same_result(),
      option("threads", &Options::threads, "Threads to compute with")
          .range(0, kMostThreads)
          .by_default("one for each core")
          .same_result(),
  };
  return table;
}

const OptionTable<VerifyOptions>& verify_options() {
  using Options = VerifyOptions;
  static const OptionTable<Options> table{
      option("audio", &Options::audio, "Recordings to compare on")
          .placeholder("FILE|DIR")
          .by_default("a built-in sample"),
      option("texts", &Options::texts, "For a model that speaks: what it is to say")
          .flag_name("text")
          .by_default("built in"),
      option("expected", &Options::expected, "Inputs and outputs from the makers' code, named as the graphs' are")
          .placeholder("FILE.npz"),
      option("max_drift", &Options::max_drift, "Fail if more of the words than this differ from fp32's", set_drift)
          .placeholder("PERCENT"),
  };
  return table;
}

}  // namespace voxport
