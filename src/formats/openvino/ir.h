// An OpenVINO IR model in memory: its XML, and constants that are made only when they are written. It knows the
// file's structure and nothing of what layers mean, so whatever another tool wrote passes through unharmed.
#pragma once

#include <functional>
#include <map>
#include <pugixml.hpp>
#include <set>

#include "base/monitor.h"
#include "graph/value.h"

namespace voxport {

class Ir {
 public:
  // The <layer> element, and the <port> element of one of a layer's results.
  using Layer = pugi::xml_node;
  using Port = pugi::xml_node;
  using Attributes = std::vector<std::pair<std::string, std::string>>;

  struct Type {
    std::string_view element;  // "f32", "u4" and so on.
    Sizes sizes;               // -1 on a dynamic axis.
  };
  struct Operation {
    std::string type;
    int opset = 1;
    std::vector<Port> inputs;
    Attributes attributes;
  };

  explicit Ir(const std::string& name);
  // Maps the .bin beside `file`, and fails unless it holds every constant.
  static Ir read(const fs::path& file);

  // Returns the first result. Layers are named after `scope`.
  Port add(const Operation& operation, const std::vector<Type>& results, const std::string& scope);
  // The model's own inputs and outputs. An output takes the name of its tensor, so `port` must have none yet.
  Port add_input(const Type& type, const std::string& name);
  void add_output(Port port, const std::string& name);
  // `content` is a constant that holds the bytes.
  Port add_constant(const Value& content, const Type& type, const std::string& scope);
  void set_metadata(const std::map<std::string, std::string>& entries);
  // Whatever read `port` reads `replacement` instead.
  void replace(Port port, Port replacement);

  std::vector<Layer> layers() const;
  // Null if the layer has no such input.
  Port source(Layer layer, size_t input) const;
  // The constant that a Const layer holds; no value for any other. One of an unusual type is plain bytes.
  Value content(Layer layer) const;
  // The entries of rt_info that are plain text.
  std::map<std::string, std::string> metadata() const;

  // Drops the layers that nothing needs, passes the content of the .bin to `write`, and returns that of the .xml.
  std::string encode(const std::function<void(std::string_view)>& write, std::string_view task, Monitor& monitor);
  // The same in memory: the .xml and the .bin.
  std::pair<std::string, std::string> encode();
  // The .xml alone, for the .bin that it was read with.
  std::string xml();

  static Layer layer_of(Port port) { return port.parent().parent(); }
  static std::string_view type_of(Layer layer) { return layer.attribute("type").value(); }
  static std::string_view attribute(Layer layer, const char* name) {
    return layer.child("data").attribute(name).value();
  }

 private:
  Ir() = default;
  pugi::xml_node net() const { return document_->child("net"); }
  void read_edges();
  void read_constants(const fs::path& file);
  void drop_unused_layers();
  void write_edges();

  std::unique_ptr<pugi::xml_document> document_ = std::make_unique<pugi::xml_document>();
  // From the <port> of an input.
  std::map<pugi::xml_node, Port> sources_;
  std::map<Layer, Value> contents_;
  std::set<std::string> names_;
};

std::string_view ir_element(DType dtype);
std::optional<DType> find_ir_element(std::string_view element);
// As in "?,80".
std::string ir_shape(const Sizes& sizes);
Ir::Type ir_type(const Value& value);

}  // namespace voxport
