find_package(nlohmann_json REQUIRED)
find_package(CURL 7.87 REQUIRED)

voxport_layer(hub USES base LINKS nlohmann_json::nlohmann_json CURL::libcurl)
