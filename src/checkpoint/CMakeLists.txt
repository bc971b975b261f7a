find_package(libdeflate REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(yaml-cpp REQUIRED)
find_package(ZLIB REQUIRED)

voxport_layer(checkpoint USES base LINKS libdeflate::libdeflate_shared yaml-cpp::yaml-cpp ZLIB::ZLIB)
target_link_libraries(voxport_checkpoint PUBLIC nlohmann_json::nlohmann_json)
