find_package(CLI11 REQUIRED)
find_package(indicators REQUIRED)
find_package(nlohmann_json REQUIRED)

voxport_layer(cli USES base audio text pipeline api server LINKS CLI11::CLI11 indicators::indicators nlohmann_json::nlohmann_json)
# Optimising these takes most of their time to compile, and gains nothing that anyone would notice.
set_source_files_properties(console.cpp flags.cpp reports.cpp commands/verify_command.cpp PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)

add_executable(voxport main.cpp)
target_link_libraries(voxport PRIVATE voxport_cli)
# Else the libraries that it loads would also call its unoptimised copies of standard functions, in place of their own.
voxport_keep_private(voxport)
