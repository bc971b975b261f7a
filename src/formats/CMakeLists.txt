find_package(Protobuf CONFIG REQUIRED)
find_package(ONNX CONFIG REQUIRED)

voxport_layer(formats USES base graph kernels LINKS ONNX::onnx_proto protobuf::libprotobuf)
