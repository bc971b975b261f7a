#include "convert/check.h"

#include <algorithm>
#include <cmath>

#include "base/output.h"
#include "convert/reference.h"
#include "formats/openvino/openvino.h"

namespace voxport {
namespace {

// As a fraction of an output's largest value. Fused and spelled-out fp32 differ by about 1e-6.
constexpr double kMaxRoundingError = 1e-3;

OutputDifference compare(const std::string& name, const Tensor& actual, const Tensor& expected) {
  OutputDifference difference{.output = name};
  if (actual.sizes() != expected.sizes()) {
    throw Error(ErrorKind::mismatch,
                fmt("{} has the shape {}, not {}", name, to_string(actual.sizes()), to_string(expected.sizes())));
  }
  const Tensor found = actual.to(DType::f32);
  const Tensor wanted = expected.to(DType::f32);
  const float* next = found.values<float>().data();
  for (const float value : wanted.values<float>()) {
    const double gap = std::fabs(static_cast<double>(*next++) - value);
    if (!std::isfinite(gap)) throw Error(ErrorKind::mismatch, fmt("{} holds a NaN or an infinity", name));
    difference.max_difference = std::max(difference.max_difference, gap);
    difference.largest_value = std::max<double>(difference.largest_value, std::fabs(value));
  }
  return difference;
}

std::vector<OutputDifference> compare_run(const Session& session, const Call& call, Precision precision) {
  const std::vector<Tensor> outputs = session.run(call.inputs);
  std::vector<OutputDifference> differences;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const auto& [name, gap, largest] =
        differences.emplace_back(compare(session.outputs()[i].name, outputs[i], call.outputs.at(i)));
    if (precision == Precision::fp32 && gap > kMaxRoundingError * largest) {
      throw Error(ErrorKind::mismatch, fmt("{} differs by {:.3g}, among values up to {:.3g}", name, gap, largest));
    }
  }
  return differences;
}

}  // namespace

void check_bundle(const Layout& layout, const fs::path& folder, Manifest& manifest, int threads, Monitor& monitor) {
  const std::shared_ptr<Engine> engine = Engine::open({.threads = threads});
  // Staged files are not worth a place in the cache of compiled models.
  const std::shared_ptr<Engine> checked =
      manifest.format != kOpenVinoFormat
          ? engine
          : Engine::open({.name = "openvino", .threads = threads, .properties = {{"CACHE_DIR", ""}}});
  const StagedFolder scratch(folder);
  const std::map<std::string, Call> calls = with_context("cannot run the fp32 graphs (--no-verify skips that)", [&] {
    return reference_calls(layout, manifest.family, scratch.path(), *engine, monitor);
  });
  double done = 0;
  for (GraphEntry& graph : manifest.graphs) {
    monitor.throw_if_cancelled();
    graph.differences = with_context(fmt("{} failed its check", graph.files[0]), [&] {
      return compare_run(*checked->load(folder / graph.files[0]), calls.at(graph.name), graph.precision);
    });
    monitor.progress("Checking", ++done, static_cast<double>(manifest.graphs.size()), Monitor::Unit::items);
  }
}

}  // namespace voxport
