#include "formats/openvino/compress.h"

#include <numeric>

#include "formats/common.h"
#include "formats/openvino/openvino.h"
#include "graph/ops.h"
#include "graph/quantize.h"

namespace voxport {
namespace {

// OpenVINO ignores attributes of a layer that it does not know.
constexpr const char* kLowestAttribute = "voxport_lowest";

// What one reader allows for the constant at its `input`; fp32 if that is no weight.
Precision precision_for(Ir::Layer reader, size_t input, Precision wanted) {
  const std::string_view type = Ir::type_of(reader);
  const auto tolerated = [&](Precision usual) {
    return std::min(wanted, find_precision(reader.attribute(kLowestAttribute).value()).value_or(usual));
  };
  if (type == "Gather" && input == 0) return tolerated(Precision::fp16);
  if (type == "Reshape" && input == 0) return tolerated(Precision::fp32);
  if (input != 1) return Precision::fp32;
  // Scales belong to output channels, which only this form has as rows.
  if (type == "MatMul" && Ir::attribute(reader, "transpose_b") == "true") return tolerated(Precision::int4);
  const bool multiplies = type == "MatMul" || type.find("Convolution") != std::string_view::npos;
  return multiplies && wanted == Precision::fp16 ? tolerated(wanted) : Precision::fp32;
}

// The f32 constant that `port` gives, directly or widened from f16; else no value.
Value float_weight(const Ir& ir, Ir::Port port) {
  const Ir::Layer layer = Ir::layer_of(port);
  const bool widens = Ir::type_of(layer) == "Convert" && Ir::attribute(layer, "destination_type") == "f32";
  const Value stored = ir.content(widens ? Ir::layer_of(ir.source(layer, 0)) : layer);
  return stored && stored.dtype() == (widens ? DType::f16 : DType::f32) ? cast(stored, DType::f32) : Value();
}

Ir::Port widened(Ir& ir, const Value& content, const Ir::Type& type, const std::string& name) {
  const Ir::Port stored = ir.add_constant(content, type, fmt("{}.{}", name, type.element));
  return ir.add({"Convert", 1, {stored}, {{"destination_type", "f32"}}}, {{"f32", type.sizes}}, name);
}

Ir::Port add_fp16(Ir& ir, const Value& weight) {
  const Value stored = quantize_weight(weight, Precision::fp16).input(0);
  const Ir::Port result = widened(ir, stored, ir_type(stored), weight.name());
  // Without this mark, OpenVINO widens the whole weight when it compiles.
  pugi::xml_node mark = Ir::layer_of(result).append_child("rt_info").append_child("attribute");
  mark.append_attribute("name") = "decompression";
  mark.append_attribute("version") = "0";
  return result;
}

Ir::Port add_integers(Ir& ir, const Value& weight, int bits, int64_t group_size) {
  const GroupedWeight grouped = quantize_groups(weight, bits, group_size);
  const bool whole_rows = grouped.steps.dim(1) == 1;
  const auto sizes = [&](const Value& part) { return fixed_sizes((whole_rows ? squeeze(part, 1) : part).shape()); };
  const auto integers = [&](const Value& part) {
    if (bits != 4) return widened(ir, part, {"u8", sizes(part)}, part.name());
    const int64_t count = element_count(sizes(part));
    return widened(ir, packed_nibbles(part, count, {(count + 1) / 2}), {"u4", sizes(part)}, part.name());
  };
  const std::string& name = weight.name();
  const Ir::Type type{"f32", sizes(grouped.steps)};
  const Ir::Attributes broadcasts = {{"auto_broadcast", "numpy"}};
  const Ir::Port centred =
      ir.add({"Subtract", 1, {integers(grouped.steps), integers(grouped.zero_points)}, broadcasts}, {type}, name);
  const Ir::Port scales = ir.add_constant(grouped.scales, {"f32", sizes(grouped.scales)}, grouped.scales.name());
  const Ir::Port scaled = ir.add({"Multiply", 1, {centred, scales}, broadcasts}, {type}, name);
  if (whole_rows) return scaled;
  const Value shape = constant(Tensor::of(fixed_sizes(weight.shape())));
  return ir.add(
      {"Reshape", 1, {scaled, ir.add_constant(shape, ir_type(shape), name + "_shape")}, {{"special_zero", "false"}}},
      {ir_type(weight)}, name);
}

}  // namespace

void declare_tolerance(Ir::Port result, Precision lowest) {
  Ir::layer_of(result).append_attribute(kLowestAttribute) = std::string(name_of(lowest)).c_str();
}

void compress(Ir& ir, Precision precision, int64_t group_size) {
  // In the order of first use, so that the file does not depend on addresses.
  std::vector<Ir::Port> order;
  std::map<Ir::Port, Precision> allowed;
  for (const Ir::Layer reader : ir.layers()) {
    for (size_t input = 0; const Ir::Port port = ir.source(reader, input); ++input) {
      const auto [entry, is_new] = allowed.emplace(port, precision);
      entry->second = std::min(entry->second, precision_for(reader, input, precision));
      if (is_new) order.push_back(port);
    }
  }
  for (const Ir::Port port : order) {
    const Precision chosen = allowed.at(port);
    const Value weight = chosen == Precision::fp32 ? Value() : float_weight(ir, port);
    if (!weight || element_count(fixed_sizes(weight.shape())) == 0) continue;
    if (chosen == Precision::fp16) {
      if (Ir::type_of(Ir::layer_of(port)) == "Const") ir.replace(port, add_fp16(ir, weight));
    } else if (weight.rank() == 2) {
      const int64_t width = weight.dim(1).fixed();
      const int64_t group = std::gcd(width, group_size);
      const bool in_groups = chosen == Precision::int4 && group >= kSmallestGroupSize;
      ir.replace(port, in_groups ? add_integers(ir, weight, 4, group) : add_integers(ir, weight, 8, width));
    }
  }
}

Precision stored_precision(const Ir& ir) {
  static const std::map<std::string_view, Precision> kByElement = {{"f16", Precision::fp16}, {"u8", Precision::int8},
                                                                   {"i8", Precision::int8},  {"u4", Precision::int4},
                                                                   {"i4", Precision::int4},  {"nf4", Precision::int4}};
  Precision lowest = Precision::fp32;
  for (const Ir::Layer layer : ir.layers()) {
    if (Ir::type_of(layer) != "Convert") continue;
    const Ir::Layer stored = Ir::layer_of(ir.source(layer, 0));
    const auto found = kByElement.find(Ir::attribute(stored, "element_type"));
    if (ir.content(stored) && found != kByElement.end()) lowest = std::max(lowest, found->second);
  }
  return lowest;
}

}  // namespace voxport
