// Graphs as OpenVINO IR: a .xml and its .bin. Nothing here needs OpenVINO itself.
#pragma once

#include <map>
#include <string>

#include "formats/format.h"

namespace voxport {

Format openvino_format();

constexpr std::string_view kOpenVinoFormat = "openvino";
// The record of compression that optimum-intel keeps beside its files.
constexpr const char* kOpenVinoConfigName = "openvino_config.json";
constexpr int64_t kSmallestGroupSize = 16;
// i32 [rows], the last input of a graph with variables: the row of the previous run that each row continues.
constexpr const char* kRowOrderInput = "beam_idx";

// A declared state whose input and output the file lacks. The variable that holds it has the input's name.
struct HiddenState {
  State state;
  std::string input;
  std::string output;
  DType dtype;
  Sizes sizes;
  int64_t heads = 1;  // An appended state's variable is [rows, heads, positions, size].

  std::pair<std::string, std::string> metadata() const;
};

// In the metadata of a graph whose values can pass the largest fp16.
constexpr const char* kFp32ArithmeticKey = "voxport_fp32_arithmetic";

// What running an IR model takes, besides its ports.
struct IrFacts {
  Precision precision = Precision::fp32;
  std::map<std::string, std::string> metadata;
  std::vector<HiddenState> hidden_states;
  bool has_variables = false;
  bool has_noise = false;
  // The variables that are made from inputs in the first run, and only read after it.
  std::vector<std::string> once_variables;
  // Whether beam_idx reorders all the others.
  bool reorders_rows = true;
};

// Of any IR file. Reads no weights, but fails if the .bin is missing or too short.
IrFacts read_ir_facts(const fs::path& file);

// The content of the two files.
struct IrBytes {
  Bytes xml;
  Bytes bin;
  IrFacts facts;
};
IrBytes ir_bytes(const Graph& graph);
// Any IR file with an input for each noise that it would sample itself, so that a run can be repeated.
IrBytes repeatable_ir_bytes(const fs::path& file);
// The same with its float weights stored at the options' precision, just as if it had been exported so.
IrBytes compressed_ir_bytes(const fs::path& file, const WriteOptions& options);
// Compressed so, but with its own noise, and written into `folder` as the graph `name`. Returns the names of the files.
std::vector<std::string> rewrite_ir(const fs::path& file, std::string_view name, const fs::path& folder,
                                    const WriteOptions& options, Monitor& monitor);

}  // namespace voxport
