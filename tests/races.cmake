# The server's tests and those of loading under ThreadSanitizer, for `./dev races`. Only the code whose state their
# threads share is compiled again; the linker takes the rest from the ordinary libraries.
set(watched
  server/*.cpp server/*/*.cpp
  pipeline/schedule/batch_queue.cpp pipeline/audio/clip_reader.cpp pipeline/schedule/scheduler.cpp pipeline/audio/speech_clip.cpp
  pipeline/transcribe/timeline.cpp pipeline/transcribe/transcript_format.cpp pipeline/transcribe/transcriber.cpp
  audio/encode/*.cpp audio/source.cpp
  base/os/process.cpp base/profile.cpp
  engine/onnxruntime/custom_ops.cpp engine/onnxruntime/onnxruntime.cpp engine/onnxruntime/session.cpp
  engine/openvino/*.cpp
  bundle/open.cpp bundle/tuned_cache.cpp
  convert/reference/graph_comparison.cpp convert/reference/reference.cpp)
list(TRANSFORM watched PREPEND ${PROJECT_SOURCE_DIR}/src/)
file(GLOB watched_sources CONFIGURE_DEPENDS ${watched} server/*.cpp bundle/loading_test.cpp)
list(FILTER watched_sources EXCLUDE REGEX "/load\\.cpp$")

add_executable(race_tests EXCLUDE_FROM_ALL ${watched_sources})
target_link_libraries(race_tests PRIVATE voxport_server test_support PkgConfig::audio_libraries)
target_include_directories(race_tests SYSTEM PRIVATE ${VOXPORT_BOOST_INCLUDE} ${ONNXRUNTIME_INCLUDE_DIR})
target_compile_options(race_tests PRIVATE -g1 -fsanitize=thread $<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)
target_precompile_headers(race_tests PRIVATE
  <algorithm> <chrono> <filesystem> <format> <functional> <future> <map> <ranges> <set> <thread> <variant>)
# The linker may take a library's copy of a watched file for the sake of an inline function. The watched copy, being
# first, wins.
target_link_options(race_tests PRIVATE -fsanitize=thread $<$<PLATFORM_ID:Linux>:LINKER:--allow-multiple-definition>)
# clang-tidy is to see each file once.
set_target_properties(race_tests PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
