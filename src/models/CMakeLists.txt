find_package(nlohmann_json REQUIRED)
find_package(ZLIB REQUIRED)

voxport_layer(models USES base checkpoint audio text graph nn fusion formats engine decode
  LINKS nlohmann_json::nlohmann_json ZLIB::ZLIB)
