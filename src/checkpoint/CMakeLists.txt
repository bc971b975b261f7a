find_package(nlohmann_json REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(file_libraries REQUIRED IMPORTED_TARGET GLOBAL libdeflate libxxhash>=0.8 yaml-cpp)

voxport_layer(checkpoint USES base LINKS ONNX::onnx_proto PkgConfig::file_libraries protobuf::libprotobuf ZLIB::ZLIB)
target_link_libraries(voxport_checkpoint PUBLIC nlohmann_json::nlohmann_json)
