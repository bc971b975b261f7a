find_package(nlohmann_json REQUIRED)

voxport_layer(api USES base checkpoint hub audio text engine models bundle pipeline convert LINKS nlohmann_json::nlohmann_json APART c)
# Optimising it takes most of its time to compile, and gains nothing that anyone would notice.
set_source_files_properties(json.cpp PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)

add_subdirectory(c)
