# The fuzz targets. fuzz_tests replays their seeds; fuzzer is for `./dev fuzz`.

find_package(nlohmann_json REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "_test\\.cpp$")
add_library(fuzz_targets STATIC ${sources})
target_link_libraries(fuzz_targets PUBLIC voxport_convert voxport_server test_support PRIVATE protobuf::libprotobuf nlohmann_json::nlohmann_json)
target_precompile_headers(fuzz_targets REUSE_FROM test_support)
voxport_unity(fuzz_targets ${sources})
# It calls libFuzzer, so fuzz_tests must be able to leave it out.
set_source_files_properties(entry_points.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_executable(fuzz_tests seeds_test.cpp)
target_link_libraries(fuzz_tests PRIVATE fuzz_targets)
target_precompile_headers(fuzz_tests REUSE_FROM test_support)
target_compile_options(fuzz_tests PRIVATE -fPIC)
set_target_properties(fuzz_tests PROPERTIES POSITION_INDEPENDENT_CODE OFF)
add_test(NAME fuzz COMMAND fuzz_tests)

find_program(VOXPORT_CLANG NAMES clang++-22 clang++)
if(NOT VOXPORT_CLANG OR NOT LINUX)
  return()
endif()

# Only clang has libFuzzer. It compiles the readers again.
add_executable(fuzzer EXCLUDE_FROM_ALL)
voxport_compile_again(fuzzer base checkpoint graph formats bundle text/spoken text/tokenizers
  models/whisper/tables models/whisper/vocabulary server/events)
target_link_libraries(fuzzer PRIVATE $<LINK_ONLY:fuzz_targets> protobuf::libprotobuf)
set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize=vptr,function -fno-sanitize-recover=all)
# The environment's GCC finds these and their headers by itself.
set(libraries $<TARGET_FILE_DIR:protobuf::libprotobuf>)
# The older ABI names templates as GCC does.
target_compile_options(fuzzer PRIVATE -O1 -gline-tables-only -w -fclang-abi-compat=17 -D_GLIBCXX_ASSERTIONS ${sanitizers}
  -idirafter${libraries}/../include)
target_link_options(fuzzer PRIVATE ${sanitizers} LINKER:-rpath,${libraries})
set(launcher ${CMAKE_CURRENT_SOURCE_DIR}/with_clang.sh ${VOXPORT_CLANG})
set_target_properties(fuzzer PROPERTIES CXX_COMPILER_LAUNCHER "${launcher}" CXX_LINKER_LAUNCHER "${launcher}")
