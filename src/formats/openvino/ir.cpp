#include "formats/openvino/ir.h"

#include <algorithm>

#include "base/ascii.h"
#include "checkpoint/archive/failed_download.h"
#include "formats/common.h"

namespace voxport {
namespace {

constexpr int kIrVersion = 11;
// The body of a loop or a branch takes three levels.
constexpr int kMaxDepth = 100;
// Metadata whose key starts so is a default for whoever compiles the model.
constexpr std::string_view kRuntimeOptionPrefix = "runtime_options/";

std::string port_precision(std::string_view element) {
  if (element == "boolean") return "BOOL";
  return ascii_upper(element.starts_with('f') ? fmt("fp{}", element.substr(1)) : std::string(element));
}

pugi::xml_node child_made(pugi::xml_node parent, const char* name) {
  return parent.child(name).empty() ? parent.append_child(name) : parent.child(name);
}

// Those inside the bodies of loops and branches too, in the order of the file.
std::vector<Ir::Layer> constant_layers(pugi::xml_node net) {
  struct Walker : pugi::xml_tree_walker {
    bool for_each(pugi::xml_node& node) override {
      if (std::string_view(node.name()) == "layer" && Ir::type_of(node) == "Const") found.push_back(node);
      return true;
    }
    std::vector<Ir::Layer> found;
  } walker;
  net.traverse(walker);
  return std::move(walker.found);
}

// Writing indents each level, so the text of a deep tree would grow with the square of its depth.
void check_depth(pugi::xml_node root) {
  struct Walker : pugi::xml_tree_walker {
    bool for_each(pugi::xml_node& /*node*/) override { return depth() < kMaxDepth; }
  } walker;
  require(root.traverse(walker), "it nests more than {} levels deep", kMaxDepth);
}

uint64_t byte_count(Ir::Layer constant, const char* name) {
  const int64_t count = parse_integer(trim(Ir::attribute(constant, name))).value_or(-1);
  require(count >= 0, "the constant {} has no {}", constant.attribute("name").value(), name);
  return count;
}

Value stored_constant(Ir::Layer layer, const Bytes& bytes) {
  Sizes sizes;
  for (const std::string_view size : split(Ir::attribute(layer, "shape"), ','))
    sizes.push_back(parse_integer(trim(size)).value_or(-1));
  const std::optional<DType> known = find_ir_element(Ir::attribute(layer, "element_type"));
  const std::string name = layer.attribute("name").value();
  require(!known || element_count(sizes) * size_of(*known) == bytes.size(), "{} has the shape {} but {} bytes", name,
          to_string(sizes), bytes.size());
  if (!known) sizes = {static_cast<int64_t>(bytes.size())};
  const DType dtype = known.value_or(DType::u8);
  return constant(dtype, sizes, [=] { return Tensor::view(dtype, sizes, bytes.transient()); }, name);
}

}  // namespace

std::string_view ir_element(DType dtype) { return dtype == DType::boolean ? "boolean" : name_of(dtype); }

std::optional<DType> find_ir_element(std::string_view element) {
  for (int index = 0; index <= static_cast<int>(DType::boolean); ++index) {
    if (ir_element(static_cast<DType>(index)) == element) return static_cast<DType>(index);
  }
  return std::nullopt;
}

std::string ir_shape(const Sizes& sizes) { return replace_all(join(sizes, ","), "-1", "?"); }

Ir::Type ir_type(const Value& value) {
  Ir::Type type{ir_element(value.dtype())};
  for (const Dim& dim : value.shape()) type.sizes.push_back(dim.is_fixed() ? dim.fixed() : -1);
  return type;
}

Ir::Ir(const std::string& name) {
  pugi::xml_node root = document_->append_child("net");
  root.append_attribute("name") = name.c_str();
  root.append_attribute("version") = kIrVersion;
  for (const char* part : {"layers", "edges", "rt_info"}) root.append_child(part);
}

Ir Ir::read(const fs::path& file) {
  const Bytes text = map_model_file(file);
  Ir ir;
  const pugi::xml_parse_result parsed = ir.document_->load_buffer(text.data(), text.size());
  require(static_cast<bool>(parsed), "{} is truncated or corrupt: {} at byte {}", file,
          ascii_lower(parsed.description()), parsed.offset);
  require(!ir.net().child("layers").empty(), "{} is XML, but not an OpenVINO model", file);
  with_context(fmt("{} is corrupt", file), [&] {
    check_depth(*ir.document_);
    ir.read_edges();
  });
  ir.read_constants(fs::path(file).replace_extension(".bin"));
  return ir;
}

void Ir::read_edges() {
  using Address = std::pair<std::string_view, std::string_view>;
  std::map<Address, pugi::xml_node> inputs;
  std::map<Address, Port> outputs;
  for (const Layer layer : layers()) {
    names_.insert(layer.attribute("name").value());
    const std::string_view id = layer.attribute("id").value();
    for (const auto& [side, ports] : {std::pair("input", &inputs), std::pair("output", &outputs)}) {
      for (const pugi::xml_node port : layer.child(side).children("port")) {
        const Address address(id, port.attribute("id").value());
        require(ports->emplace(address, port).second, "there are two of port {} of layer {}", address.second, id);
      }
    }
  }
  for (const pugi::xml_node edge : net().child("edges").children("edge")) {
    const Address from(edge.attribute("from-layer").value(), edge.attribute("from-port").value());
    const Address to(edge.attribute("to-layer").value(), edge.attribute("to-port").value());
    require(outputs.contains(from) && inputs.contains(to), "the edge from layer {} to layer {} lacks an end",
            from.first, to.first);
    sources_[inputs[to]] = outputs[from];
  }
  for (const auto& [address, port] : inputs)
    require(sources_.contains(port), "nothing feeds port {} of layer {}", address.second, address.first);
}

void Ir::read_constants(const fs::path& file) {
  const std::vector<Layer> constants = constant_layers(net());
  if (constants.empty()) return;
  require(fs::exists(file), "{} is missing; it holds the weights, and belongs beside the .xml", file);
  const Bytes bytes = map_model_file(file);
  // Layers that share their bytes go on sharing them.
  std::map<std::string, Value> shared;
  with_context(fmt("cannot read the weights in {}", file), [&] {
    for (const Layer layer : constants) {
      const uint64_t offset = byte_count(layer, "offset");
      const uint64_t size = byte_count(layer, "size");
      Value& value =
          shared[fmt("{} {} {} {}", offset, size, attribute(layer, "element_type"), attribute(layer, "shape"))];
      if (!value) value = stored_constant(layer, bytes.slice(offset, size));
      contents_[layer] = value;
    }
  });
}

Ir::Port Ir::add(const Operation& operation, const std::vector<Type>& results, const std::string& scope) {
  // Other tools show an input or a weight by its layer's name.
  const bool is_named = operation.type == "Parameter" || operation.type == "Const";
  std::string name = is_named ? scope : fmt("{}/{}", scope, operation.type);
  while (!names_.insert(name).second) name += fmt("_{}", names_.size());

  Layer layer = net().child("layers").append_child("layer");
  layer.append_attribute("id");
  layer.append_attribute("name") = name.c_str();
  layer.append_attribute("type") = operation.type.c_str();
  layer.append_attribute("version") = fmt("opset{}", operation.opset).c_str();
  for (const auto& [key, value] : operation.attributes)
    child_made(layer, "data").append_attribute(key.c_str()) = value.c_str();
  int port_id = 0;
  for (const Port from : operation.inputs) {
    pugi::xml_node port = child_made(layer, "input").append_child("port");
    port.append_attribute("id") = port_id++;
    port.append_attribute("precision") = from.attribute("precision").value();
    for (const pugi::xml_node dim : from.children("dim")) port.append_copy(dim);
    sources_[port] = from;
  }
  for (const Type& type : results) {
    Port port = child_made(layer, "output").append_child("port");
    port.append_attribute("id") = port_id++;
    port.append_attribute("precision") = port_precision(type.element).c_str();
    for (const int64_t size : type.sizes) port.append_child("dim").text() = size;
  }
  return layer.child("output").child("port");
}

Ir::Port Ir::add_input(const Type& type, const std::string& name) {
  const Attributes attributes = {{"shape", ir_shape(type.sizes)}, {"element_type", std::string(type.element)}};
  Port port = add({.type = "Parameter", .attributes = attributes}, {type}, name);
  port.append_attribute("names") = name.c_str();
  return port;
}

void Ir::add_output(Port port, const std::string& name) {
  port.append_attribute("names") = name.c_str();
  add({.type = "Result", .inputs = {port}}, {}, name);
}

Ir::Port Ir::add_constant(const Value& content, const Type& type, const std::string& scope) {
  const Attributes attributes = {
      {"element_type", std::string(type.element)}, {"shape", ir_shape(type.sizes)}, {"offset", ""}, {"size", ""}};
  const Port port = add({.type = "Const", .attributes = attributes}, {type}, scope);
  contents_[layer_of(port)] = content;
  return port;
}

void Ir::set_metadata(const std::map<std::string, std::string>& entries) {
  for (const auto& [key, value] : entries) {
    if (key.starts_with(kRuntimeOptionPrefix)) {
      pugi::xml_node options = child_made(child_made(net(), "rt_info"), "runtime_options");
      options.append_child(key.c_str() + kRuntimeOptionPrefix.size()).append_attribute("value") = value.c_str();
      continue;
    }
    const bool is_tag = !key.empty() && is_ascii_letter(key[0]) &&
                        std::ranges::all_of(key, [](char c) { return is_ascii_letter_or_digit(c) || c == '_'; });
    pugi::xml_node entry = child_made(net(), "rt_info").append_child(is_tag ? key.c_str() : "info");
    if (!is_tag) entry.append_attribute("name") = key.c_str();
    entry.append_attribute("value") = value.c_str();
  }
}

std::map<std::string, std::string> Ir::metadata() const {
  std::map<std::string, std::string> entries;
  for (const pugi::xml_node entry : net().child("rt_info").children()) {
    if (entry.attribute("value").empty()) continue;
    entries[entry.attribute("name").as_string(entry.name())] = entry.attribute("value").value();
  }
  return entries;
}

void Ir::replace(Port port, Port replacement) {
  for (auto& [reader, from] : sources_) {
    if (from == port) from = replacement;
  }
}

std::vector<Ir::Layer> Ir::layers() const {
  const auto children = net().child("layers").children("layer");
  return {children.begin(), children.end()};
}

Ir::Port Ir::source(Layer layer, size_t input) const {
  for (const pugi::xml_node port : layer.child("input").children("port")) {
    if (input-- == 0) return sources_.at(port);
  }
  return {};
}

Value Ir::content(Layer layer) const { return contents_.contains(layer) ? contents_.at(layer) : Value(); }

void Ir::drop_unused_layers() {
  std::vector<Layer> pending = layers();
  std::erase_if(pending, [](Layer layer) {
    return type_of(layer) != "Parameter" && type_of(layer) != "Result" && type_of(layer) != "Assign";
  });
  std::set<Layer> used(pending.begin(), pending.end());
  while (!pending.empty()) {
    const Layer layer = pending.back();
    pending.pop_back();
    for (const pugi::xml_node port : layer.child("input").children("port")) {
      if (const Layer from = layer_of(sources_.at(port)); used.insert(from).second) pending.push_back(from);
    }
  }
  for (const Layer layer : layers()) {
    if (used.contains(layer)) continue;
    for (const pugi::xml_node port : layer.child("input").children("port")) sources_.erase(port);
    contents_.erase(layer);
    layer.parent().remove_child(layer);
  }
}

void Ir::write_edges() {
  int id = 0;
  for (const Layer layer : layers()) layer.attribute("id") = id++;
  pugi::xml_node edges = child_made(net(), "edges");
  edges.remove_children();
  for (const Layer layer : layers()) {
    for (const pugi::xml_node port : layer.child("input").children("port")) {
      pugi::xml_node edge = edges.append_child("edge");
      edge.append_attribute("from-layer") = layer_of(sources_.at(port)).attribute("id").value();
      edge.append_attribute("from-port") = sources_.at(port).attribute("id").value();
      edge.append_attribute("to-layer") = layer.attribute("id").value();
      edge.append_attribute("to-port") = port.attribute("id").value();
    }
  }
}

std::string Ir::encode(const std::function<void(std::string_view)>& write, std::string_view task, Monitor& monitor) {
  drop_unused_layers();
  std::vector<std::pair<Value, uint64_t>> order;
  std::map<Value, uint64_t> offsets;
  uint64_t total = 0;
  for (const Layer layer : constant_layers(net())) {
    const Value& value = contents_.at(layer);
    const uint64_t size = byte_size(value);
    if (!offsets.contains(value)) {
      // The file is mapped, and kernels read weights where they lie.
      const uint64_t alignment = size >= 64 ? 64 : 8;
      offsets[value] = order.emplace_back(value, (total + alignment - 1) / alignment * alignment).second;
      total = offsets[value] + size;
    }
    layer.child("data").attribute("offset") = offsets[value];
    layer.child("data").attribute("size") = size;
  }
  uint64_t done = 0;
  for (const auto& [value, offset] : order) {
    monitor.throw_if_cancelled();
    if (offset > done) write(std::string(offset - done, '\0'));
    write(make_tensor(value).bytes());
    done = offset + byte_size(value);
    monitor.progress(task, static_cast<double>(done), static_cast<double>(total), Monitor::Unit::bytes);
  }
  return xml();
}

std::pair<std::string, std::string> Ir::encode() {
  std::string weights;
  Monitor silent;
  std::string text = encode([&](std::string_view bytes) { weights += bytes; }, "", silent);
  return {std::move(text), std::move(weights)};
}

std::string Ir::xml() {
  drop_unused_layers();
  write_edges();
  struct Text : pugi::xml_writer {
    void write(const void* data, size_t size) override { content.append(static_cast<const char*>(data), size); }
    std::string content;
  } text;
  document_->save(text);
  return std::move(text.content);
}

}  // namespace voxport
