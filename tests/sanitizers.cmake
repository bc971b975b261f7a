# Tests that run again under sanitizers. Only the folders named here are instrumented, and no outside library is.

include(CheckSourceRuns)

add_custom_target(sanitized_tests ALL)

# voxport_instrument(NAME FOLDERS folder... FLAGS flag...): an object library for a sanitizer.
function(voxport_instrument name)
  cmake_parse_arguments(ARG "" "" "FOLDERS;FLAGS" ${ARGN})
  add_library(${name} OBJECT)
  voxport_compile_again(${name} ${ARG_FOLDERS})
  # The ordinary build gives the warnings.
  target_compile_options(${name} PRIVATE -Og -g1 -w ${ARG_FLAGS})
  target_link_options(${name} INTERFACE ${ARG_FLAGS})
endfunction()

# AddressSanitizer and UndefinedBehaviorSanitizer. The tests' own objects need no instrumenting, and are used again.
set(layers checkpoint audio graph kernels server)
voxport_instrument(asan_objects FOLDERS base ${layers}
  FLAGS -D_GLIBCXX_ASSERTIONS -fsanitize=address,undefined -fno-sanitize-recover=all)
# Kernels for instructions that this CPU lacks would never run.
check_source_runs(CXX [[int main() { return !__builtin_cpu_supports("avx512vnni"); }]] VOXPORT_CPU_HAS_AVX512)
if(NOT VOXPORT_CPU_HAS_AVX512 AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  target_compile_definitions(asan_objects PRIVATE "HWY_BROKEN_TARGETS=(HWY_AVX3_DL|HWY_AVX3_SPR)")
endif()
# The audio tests capture stderr, so reports go to stdout. GCC's UBSan obeys that only when both are linked statically.
target_link_options(asan_objects INTERFACE "$<$<CXX_COMPILER_ID:GNU>:-static-libasan;-static-libubsan>")
set(variables ASAN_OPTIONS=log_path=stdout UBSAN_OPTIONS=log_path=stdout:print_stacktrace=1)
foreach(layer IN LISTS layers)
  add_executable(${layer}_asan_tests $<TARGET_OBJECTS:asan_objects> $<TARGET_OBJECTS:${layer}_tests>)
  target_link_libraries(${layer}_asan_tests PRIVATE asan_objects $<TARGET_PROPERTY:${layer}_tests,LINK_LIBRARIES>)
  add_dependencies(sanitized_tests ${layer}_asan_tests)
  add_test(NAME ${layer}_asan COMMAND ${layer}_asan_tests)
  set_tests_properties(${layer}_asan PROPERTIES LABELS sanitized ENVIRONMENT "${variables}")
endforeach()
# It is the longest, and should not be left to run alone at the end.
set_tests_properties(kernels_asan PROPERTIES COST 50)

# ThreadSanitizer, on the code whose state threads share. It must see the tests' own synchronization too. It cannot
# see the guard of a function's static in other code, so a report about one means that its folder belongs here.
voxport_instrument(tsan_objects FLAGS -fsanitize=thread FOLDERS
  base audio engine models/tasks bundle pipeline/audio pipeline/schedule pipeline/transcribe pipeline/live
  convert/reference server)
file(GLOB sources CONFIGURE_DEPENDS server/*.cpp)
target_sources(tsan_objects PRIVATE ${sources} bundle/loading_test.cpp)
target_include_directories(tsan_objects PRIVATE $<TARGET_PROPERTY:server_tests,INCLUDE_DIRECTORIES>)
add_executable(tsan_tests $<TARGET_OBJECTS:tsan_objects>)
target_link_libraries(tsan_tests PRIVATE tsan_objects $<TARGET_PROPERTY:server_tests,LINK_LIBRARIES>)
add_dependencies(sanitized_tests tsan_tests)
add_test(NAME server_tsan COMMAND tsan_tests --gtest_filter=-Loading*)
set_tests_properties(server_tsan PROPERTIES LABELS sanitized ENVIRONMENT TSAN_OPTIONS=halt_on_error=1)
# The runtimes' own atomics are not seen, so their calls of memcpy and free would pass for races. OpenVINO's TBB must
# be told to load its libraries in a way that sanitizers allow.
add_test(NAME loading_tsan COMMAND tsan_tests --gtest_filter=Loading*)
set_tests_properties(loading_tsan PROPERTIES LABELS sanitized
  ENVIRONMENT "TBB_ENABLE_SANITIZERS=1;TSAN_OPTIONS=halt_on_error=1 ignore_interceptors_accesses=1")
