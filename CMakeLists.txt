cmake_minimum_required(VERSION 3.29)
project(voxport VERSION 0.2.0 DESCRIPTION "Converts speech models and runs them" LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_OPTIMIZE_DEPENDENCIES ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

option(VOXPORT_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(VOXPORT_PYTHON "Build the Python package" ${PROJECT_IS_TOP_LEVEL})
option(VOXPORT_UNITY "Compile the sources of each folder as one unit" ON)

include(cmake/Layers.cmake)
include(cmake/Protobuf.cmake)
include(cmake/Runtime.cmake)

# A layer may use only those before it.
set(VOXPORT_LAYERS base checkpoint hub audio text kernels graph nn fusion formats engine decode models bundle pipeline convert api server cli)
foreach(layer IN LISTS VOXPORT_LAYERS)
  add_subdirectory(src/${layer})
endforeach()

if(VOXPORT_PYTHON)
  add_subdirectory(python)
endif()

include(cmake/Install.cmake)

if(VOXPORT_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
