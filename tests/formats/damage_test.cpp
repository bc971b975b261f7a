// ONNX and IR files that no writer makes. Core ML's are in coreml_test.cpp.
#include "base/files/text_file.h"
#include "formats/onnx/onnx.h"
#include "formats/openvino/openvino.h"
#include "graph/compound.h"
#include "support/support.h"

namespace voxport {
namespace {

class DamagedIr : public testing::Test {
 protected:
  DamagedIr() {
    Graph graph("model");
    graph.output("y", linear(graph.input("x", DType::f32, {1, 16}), constant(random_tensor({4, 16}, 1), "weight")));
    openvino_format().write(graph, folder_.path(), {}, monitor_);
    sound_ = read_text(folder_ / "model.xml");
  }

  std::string error_with(std::string_view from, const std::string& to) const {
    const fs::path file = folder_.write("model.xml", replace_all(sound_, from, to));
    return error_of([&] { compressed_ir_bytes(file, {.precision = Precision::int8}); });
  }

  TemporaryFolder folder_;
  Monitor monitor_;
  std::string sound_;
};

TEST_F(DamagedIr, IsRefusedByItsCause) {
  EXPECT_THAT(error_with("<input>", R"(<input><port id="0"/>)"), HasSubstr("two of port 0"));
  EXPECT_THAT(error_with("offset=", "start="), HasSubstr("the constant weight has no offset"));
  std::string nest;
  for (int level = 0; level < 200; ++level) nest = "<a>" + nest + "</a>";
  EXPECT_THAT(error_with("<edges>", "<edges>" + nest), HasSubstr("nests more than 100 levels"));
}

TEST(DamagedOnnx, AMessageWithoutAGraphIsNoModel) {
  const TemporaryFolder folder;
  for (const char* content : {"", "\x08\x07"}) {
    EXPECT_THAT(error_of([&] { read_onnx_metadata(folder.write("m.onnx", content)); }), HasSubstr("not an ONNX file"));
  }
}

TEST(DamagedOnnx, UnknownFieldsArePassedOverUnlessTheyAreCutShort) {
  using namespace std::string_literals;
  const TemporaryFolder folder;
  Graph graph("model");
  graph.output("y", relu(graph.input("x", DType::f32, {1})));
  graph.metadata()["key"] = "value";
  const std::string model = onnx_bytes(graph);
  // Field 1000 as a varint, as 8 bytes, with a length, and as 4 bytes.
  for (const std::string& field : {"\xC0\x3E\x81\x01"s, "\xC1\x3Exxxxxxxx"s, "\xC2\x3E\x03xxx"s, "\xC5\x3Exxxx"s}) {
    EXPECT_EQ(read_onnx_metadata(folder.write("whole.onnx", field + model)).at("key"), "value");
    const fs::path cut = folder.write("cut.onnx", model + field.substr(0, field.size() - 1));
    EXPECT_THAT(error_of([&] { read_onnx_metadata(cut); }), HasSubstr("truncated or corrupt"));
  }
}

}  // namespace
}  // namespace voxport
