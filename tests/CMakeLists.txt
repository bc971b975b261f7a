# One program for each layer, from the sources in the folder of its name.

find_package(GTest REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(ZLIB REQUIRED)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC voxport_base GTest::gmock_main nlohmann_json::nlohmann_json ZLIB::ZLIB)
# On this file alone, so that checkouts share the compiler cache for the others.
set_source_files_properties(support/support.cpp PROPERTIES COMPILE_DEFINITIONS VOXPORT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_compile_options(test_support PUBLIC -O0)
target_precompile_headers(test_support PRIVATE <filesystem> <format> <random> <gmock/gmock.h> <gtest/gtest.h>)

foreach(layer IN LISTS VOXPORT_LAYERS)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${layer}/*.cpp)
  if(sources AND TARGET voxport_${layer})
    add_executable(${layer}_tests ${sources})
    target_link_libraries(${layer}_tests PRIVATE voxport_${layer} test_support)
    target_precompile_headers(${layer}_tests REUSE_FROM test_support)
    voxport_unity(${layer}_tests ${sources})
    # Lets the program share the precompiled header of a position-independent library.
    target_compile_options(${layer}_tests PRIVATE -fPIC)
    set_target_properties(${layer}_tests PROPERTIES POSITION_INDEPENDENT_CODE OFF)
    add_test(NAME ${layer} COMMAND ${layer}_tests)
    include(${layer}/links.cmake OPTIONAL)
  endif()
endforeach()

include(compile_again.cmake)
add_subdirectory(fuzz)

cmake_dependent_option(VOXPORT_SANITIZED_TESTS "Also build tests under ASan, UBSan and TSan" ON LINUX OFF)
if(VOXPORT_SANITIZED_TESTS)
  include(sanitizers.cmake)
endif()
