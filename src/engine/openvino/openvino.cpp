#include "engine/openvino/openvino.h"

#include <algorithm>

#include "base/ascii.h"
#include "base/os/installation.h"
#include "base/os/system.h"
#include "base/version.h"
#include "engine/openvino/session.h"
#include "formats/coreml/coreml.h"
#include "formats/onnx/onnx.h"
#include "graph/ops.h"

namespace voxport {
namespace {

using namespace openvino;

constexpr const char* kCpu = "CPU";
// Ours, among the options that are OpenVINO's.
constexpr const char* kStaticShapesOption = "STATIC_SHAPES";

std::optional<std::string> find_module() {
  if (auto named = environment("VOXPORT_OPENVINO")) return named;
  return installed_file("libvoxport_openvino.so");
}

std::shared_ptr<Runtime> open_runtime() {
  const std::optional<std::string> module = find_module();
  require(
      module.has_value(),
      "this voxport was built without OpenVINO, so it can write IR (export `verify=false`) but not run it; build it "
      "with ./dev, or set VOXPORT_OPENVINO_DIR for CMake to the openvino folder of OpenVINO's Python package");
  void* entry = with_context(
      "cannot open OpenVINO, which is installed apart (unpack the voxport-openvino archive over this one, or pip "
      "install 'voxport[openvino]'; export `verify=false` writes IR without it)",
      [&] { return load_symbol(*module, kEntryName); });
  std::shared_ptr<Runtime> runtime(plainly(reinterpret_cast<Entry>(entry)));
  // The two pass C++ objects, whose layouts may change between releases.
  require(runtime->version() == version(), "{} is of another release of voxport; install voxport-openvino {}", *module,
          version());
  return runtime;
}

// "GPU" also stands for the first of several, and "AUTO:GPU,CPU" names its candidates.
void check_device(const Runtime& runtime, std::string_view device) {
  // Looking for the others loads their drivers, which takes a while.
  if (device == kCpu || device == "AUTO") return;
  const std::vector<std::string> present = plainly([&] { return runtime.devices(); });
  const std::string_view wanted = device.substr(device.find(':') + 1);
  const auto is_present = [&](std::string_view name) {
    return std::ranges::any_of(present,
                               [&](const std::string& each) { return each == name || each == fmt("{}.0", name); });
  };
  if (wanted.empty() || !std::ranges::all_of(split(wanted, ','), is_present))
    fail_usage("OpenVINO finds no device '{}' on this machine; choose from: {}, AUTO", device, join(present));
}

class OpenVinoEngine : public Engine {
 public:
  explicit OpenVinoEngine(const EngineOptions& options)
      : runtime_(open_runtime()), options_(options), chosen_{.device = ascii_upper(options.device)} {
    check_device(*runtime_, chosen_.device);
    // Left alone, some CPUs compute in bf16 or fp16, and all round the caches to 8 bits. Pinned threads would share
    // cores with those of another process.
    runtime_->set_defaults(
        kCpu, {{"INFERENCE_PRECISION_HINT", "f32"},
               {"KV_CACHE_PRECISION", "f32"},
               {"ENABLE_CPU_PINNING", "NO"},
               {"INFERENCE_NUM_THREADS", fmt("{}", options.threads > 0 ? options.threads : usable_cores())}});
    chosen_.static_shapes = chosen_.device.starts_with("NPU");
    for (const auto& [key, value] : options.properties) take_option(ascii_upper(key), value);
    if (!options.caches_compiled) chosen_.properties.emplace("CACHE_DIR", "");
  }

  std::string_view format() const override { return kOpenVinoFormat; }
  std::optional<int64_t> group_size() const override { return options_.group_size; }

  std::unique_ptr<Session> load(const fs::path& file) const override {
    if (file.extension() == kPackageExtension) return compile(read_coreml(file));
    IrFacts facts = file.extension() == ".xml" ? read_ir_facts(file) : IrFacts{.metadata = read_onnx_metadata(file)};
    Source source{.file = file};
    if (facts.has_noise) {
      const IrBytes ir = repeatable_ir_bytes(file);
      source = {file, ir.xml, ir.bin, "repeatable"};
    }
    return with_context(fmt("cannot load {}", file), [&] { return session(source, std::move(facts)); });
  }

  std::unique_ptr<Session> load_compressed(const fs::path& file, Precision precision) const override {
    IrBytes ir = compressed_ir_bytes(file, {.precision = precision, .group_size = options_.group_size});
    const std::string recipe = fmt("{} {}", name_of(precision), options_.group_size.value_or(0));
    return with_context(fmt("cannot load {}", file),
                        [&] { return session({file, ir.xml, ir.bin, recipe}, std::move(ir.facts)); });
  }

  std::unique_ptr<Session> load_bytes(std::string_view onnx) const override {
    return session({.content = Bytes(std::string(onnx))}, {});
  }

  std::unique_ptr<Session> compile(const Graph& graph) const override {
    return with_context(fmt("cannot compile {}", graph.name()), [&] {
      IrBytes ir = ir_bytes(graph);
      return session({.content = ir.xml, .weights = ir.bin}, std::move(ir.facts));
    });
  }

  void compile_sessions() const override {
    for (const std::shared_ptr<Program>& program : live_programs()) program->compile();
  }

  void release_sessions() const override {
    for (const std::shared_ptr<Program>& program : live_programs()) program->release();
  }

 private:
  // Only the device knows its options, so each is tried on a trivial graph, before any long work.
  void take_option(const std::string& key, const std::string& value) {
    if (key == kStaticShapesOption) {
      if (ascii_upper(value) != "YES" && ascii_upper(value) != "NO")
        fail_usage("{} is YES or NO, not '{}'", key, value);
      chosen_.static_shapes = ascii_upper(value) == "YES";
      return;
    }
    chosen_.properties[key] = value;
    if (key == "CACHE_DIR") return;
    Graph graph("trial");
    graph.output("y", relu(graph.input("x", DType::f32, {1, 16})));
    try {
      const Program trial(runtime_, {.content = ir_bytes(graph).xml}, {chosen_.device, {{key, value}}},
                          Compilation::now);
    } catch (const Error& error) {
      fail_usage("{} does not take the option {}={}: {}", chosen_.device, key, value, error.what());
    }
  }

  // The CPU keeps what is small and no file, such as front ends, and caches that grow where shapes must be static.
  Target target_for(const Source& source, const IrFacts& facts) const {
    Target target = chosen_;
    target.exclusive = facts.has_variables;
    const bool stays = source.file.empty() || (facts.has_variables && chosen_.static_shapes);
    if (stays) target.static_shapes = false;
    if (stays && chosen_.device != kCpu) return {.device = kCpu, .exclusive = target.exclusive};
    // A GPU would compute in fp16.
    const bool needs_fp32 = facts.precision == Precision::fp32 || facts.metadata.contains(kFp32ArithmeticKey);
    if (needs_fp32 && !chosen_.device.starts_with("NPU")) target.properties.emplace("EXECUTION_MODE_HINT", "ACCURACY");
    return target;
  }

  std::unique_ptr<Session> session(const Source& source, IrFacts facts) const {
    auto program = std::make_shared<Program>(runtime_, source, target_for(source, facts), options_.compilation);
    const std::scoped_lock lock(mutex_);
    std::erase_if(programs_, [](const std::weak_ptr<Program>& each) { return each.expired(); });
    programs_.push_back(program);
    return make_session(std::move(program), std::move(facts));
  }

  std::vector<std::shared_ptr<Program>> live_programs() const {
    const std::scoped_lock lock(mutex_);
    std::vector<std::shared_ptr<Program>> live;
    for (const std::weak_ptr<Program>& each : programs_) {
      if (std::shared_ptr<Program> program = each.lock()) live.push_back(std::move(program));
    }
    return live;
  }

  std::shared_ptr<Runtime> runtime_;
  EngineOptions options_;
  Target chosen_;
  mutable std::mutex mutex_;
  mutable std::vector<std::weak_ptr<Program>> programs_;
};

}  // namespace

bool has_openvino() { return find_module().has_value(); }

std::shared_ptr<Engine> open_openvino(const EngineOptions& options) {
  return std::make_shared<OpenVinoEngine>(options);
}

}  // namespace voxport
