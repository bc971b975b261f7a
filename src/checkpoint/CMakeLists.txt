find_package(libdeflate REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Protobuf CONFIG REQUIRED)
find_package(ONNX CONFIG REQUIRED)
find_package(yaml-cpp REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET GLOBAL libxxhash>=0.8)

voxport_layer(checkpoint USES base
  LINKS libdeflate::libdeflate_shared ONNX::onnx_proto PkgConfig::xxhash protobuf::libprotobuf yaml-cpp::yaml-cpp ZLIB::ZLIB)
target_link_libraries(voxport_checkpoint PUBLIC nlohmann_json::nlohmann_json)
