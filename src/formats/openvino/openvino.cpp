#include "formats/openvino/openvino.h"

#include "base/files/output.h"
#include "checkpoint/config/config.h"
#include "formats/openvino/compress.h"
#include "formats/openvino/translate.h"
#include "graph/quantize.h"

namespace voxport {
namespace {

constexpr int64_t kLargestGroupSize = 1 << 16;

void check_options(const WriteOptions& options) {
  if (options.opset) fail_usage("`opset` is for ONNX, not for OpenVINO");
  const int64_t size = options.group_size.value_or(kDefaultGroupSize);
  if (size < kSmallestGroupSize || size > kLargestGroupSize || size % kSmallestGroupSize != 0) {
    fail_usage("the group size is {}; choose a multiple of {} up to {}, such as 32, 64 or 128", size,
               kSmallestGroupSize, kLargestGroupSize);
  }
}

Ir compressed(Ir ir, const WriteOptions& options) {
  compress(ir, options.precision, options.group_size.value_or(kDefaultGroupSize));
  return ir;
}

// OpenVINO's clients look for fixed names, so a bundle's only precision does not show in them.
std::vector<std::string> save(Ir ir, std::string_view name, const fs::path& folder, const WriteOptions& options,
                              Monitor& monitor) {
  const std::string stem = options.only_precision ? std::string(name) : file_stem(name, options.precision);
  std::vector<std::string> names = {stem + ".xml", stem + ".bin"};
  OutputFile weights(folder / names[1]);
  const std::string xml =
      ir.encode([&](std::string_view bytes) { weights.write(bytes); }, "Writing " + names[1], monitor);
  weights.finish();
  OutputFile text(folder / names[0]);
  text.write(xml);
  text.finish();
  return names;
}

std::vector<std::string> write(const Graph& graph, const fs::path& folder, const WriteOptions& options,
                               Monitor& monitor) {
  return save(compressed(translate_to_openvino(graph), options), graph.name(), folder, options, monitor);
}

std::map<std::string, std::string> companions(const WriteOptions& options) {
  if (options.precision < Precision::int8) return {};
  const bool is_int4 = options.precision == Precision::int4;
  const std::string scheme =
      fmt(R"("bits": {}, "group_size": {}, "quant_method": "default", "ratio": 1.0, "sym": false)", is_int4 ? 4 : 8,
          is_int4 ? options.group_size.value_or(kDefaultGroupSize) : -1);
  return {{kOpenVinoConfigName, fmt("{{\n  \"dtype\": \"{}\",\n  \"quantization_config\": {{{}}}\n}}\n",
                                    name_of(options.precision), scheme)}};
}

std::string hidden_state_key(const State& state) { return fmt("voxport_state_{}", state.input); }

HiddenState parse_hidden_state(const State& state, std::string_view text) {
  const std::vector<std::string_view> fields = split(text, ',');
  const std::optional<DType> dtype = fields.size() > 4 ? find_ir_element(fields[2]) : std::nullopt;
  require(dtype.has_value(), "'{}' does not describe a state", text);
  HiddenState hidden{state, std::string(fields[0]), std::string(fields[1]), *dtype};
  hidden.heads = parse_integer(fields[3]).value_or(0);
  for (size_t i = 4; i < fields.size(); ++i) hidden.sizes.push_back(parse_integer(fields[i]).value_or(-1));
  require(hidden.heads > 0, "'{}' does not describe a state", text);
  return hidden;
}

IrFacts facts_of(const Ir& ir) {
  IrFacts facts{.precision = stored_precision(ir), .metadata = ir.metadata()};
  for (const State& state : parse_states(facts.metadata.contains(kStatesKey) ? facts.metadata[kStatesKey] : "")) {
    if (const auto entry = facts.metadata.extract(hidden_state_key(state)))
      facts.hidden_states.push_back(parse_hidden_state(state, entry.mapped()));
  }
  std::set<Ir::Layer> ordered;
  std::set<Ir::Layer> unchanged;
  for (const Ir::Layer layer : ir.layers()) {
    if (Ir::type_of(layer) == "Assign") unchanged.insert(Ir::layer_of(ir.source(layer, 0)));
    if (Ir::type_of(layer) == "Gather" &&
        std::string_view(ir.source(layer, 1).attribute("names").value()) == kRowOrderInput)
      ordered.insert(Ir::layer_of(ir.source(layer, 0)));
  }
  for (const Ir::Layer layer : ir.layers()) {
    facts.has_noise |= Ir::type_of(layer) == "RandomUniform";
    if (Ir::type_of(layer) != "ReadValue") continue;
    facts.has_variables = true;
    if (unchanged.contains(layer)) facts.once_variables.emplace_back(Ir::attribute(layer, "variable_id"));
    facts.reorders_rows &= unchanged.contains(layer) || ordered.contains(layer);
  }
  return facts;
}

// The inputs take uniform noise from 0 up to 1, as dropout samples it.
Ir with_noise_inputs(Ir ir) {
  int count = 0;
  for (const Ir::Layer layer : ir.layers()) {
    if (Ir::type_of(layer) != "RandomUniform") continue;
    const Ir::Port sampled = layer.child("output").child("port");
    Ir::Type type{Ir::attribute(layer, "output_type")};
    for (const pugi::xml_node size : sampled.children("dim")) type.sizes.push_back(size.text().as_llong());
    ir.replace(sampled, ir.add_input(type, fmt("{}{}", kNoiseInputPrefix, count++)));
  }
  return ir;
}

IrBytes in_memory(Ir ir) {
  auto [xml, weights] = ir.encode();
  return {Bytes(std::move(xml)), Bytes(std::move(weights)), facts_of(ir)};
}

// A tokenizer does not count, as it needs an extension of OpenVINO.
bool is_ir_graph(const fs::path& name, const std::set<fs::path>& names) {
  const std::string stem = name.stem().string();
  return name.extension() == ".xml" && !stem.ends_with("tokenizer") &&
         (stem.starts_with("openvino_") || names.contains(stem + ".bin"));
}

NamedGraph identify_ir(const fs::path& file) {
  const Precision precision = read_ir_facts(file).precision;
  const fs::path stem = file.stem();
  return {(stem.extension() == fmt(".{}", name_of(precision)) ? stem.stem() : stem).string(), precision};
}

// optimum-intel names the architecture in the config.json beside its graphs, and not in them.
std::map<std::string, std::string> foreign_ir_metadata(const fs::path& file) {
  std::map<std::string, std::string> metadata = read_ir_facts(file).metadata;
  const fs::path config = file.parent_path() / "config.json";
  if (!fs::exists(config)) return metadata;
  const Config list = Config::parse_json(Bytes::map(config).view(), config.string())["architectures"];
  if (list.is_list() && !list.items().empty()) metadata.emplace("architecture", list.items()[0].text());
  return metadata;
}

}  // namespace

Format openvino_format() {
  return {.name = kOpenVinoFormat,
          .title = "OpenVINO IR",
          .extension = ".xml",
          .python_loader = "openvino.compile_model",
          .precisions = {Precision::fp32, Precision::fp16, Precision::int8, Precision::int4},
          .check_options = check_options,
          .write = write,
          .engine = "openvino",
          .takes_any_layout = true,
          .engine_feels_padding = true,
          .companions = companions,
          .compress = rewrite_ir,
          .foreign = {.is_graph = is_ir_graph,
                      .identify = identify_ir,
                      .metadata = foreign_ir_metadata,
                      .weights_extension = ".bin"}};
}

std::pair<std::string, std::string> HiddenState::metadata() const {
  return {hidden_state_key(state), fmt("{},{},{},{},{}", input, output, ir_element(dtype), heads, join(sizes, ","))};
}

IrFacts read_ir_facts(const fs::path& file) { return facts_of(Ir::read(file)); }

IrBytes ir_bytes(const Graph& graph) { return in_memory(translate_to_openvino(graph)); }

IrBytes repeatable_ir_bytes(const fs::path& file) {
  Ir ir = with_noise_inputs(Ir::read(file));
  return {Bytes(ir.xml()), Bytes::map(fs::path(file).replace_extension(".bin")), facts_of(ir)};
}

IrBytes compressed_ir_bytes(const fs::path& file, const WriteOptions& options) {
  openvino_format().check(options);
  return in_memory(compressed(with_noise_inputs(Ir::read(file)), options));
}

std::vector<std::string> rewrite_ir(const fs::path& file, std::string_view name, const fs::path& folder,
                                    const WriteOptions& options, Monitor& monitor) {
  return save(compressed(Ir::read(file), options), name, folder, options, monitor);
}

}  // namespace voxport
