find_package(nlohmann_json REQUIRED)

voxport_layer(bundle USES base checkpoint audio graph fusion formats engine models LINKS nlohmann_json::nlohmann_json)
