# Against an installed voxport: cmake -S examples -B build-examples -DCMAKE_PREFIX_PATH=/path/to/voxport
cmake_minimum_required(VERSION 3.16)
project(voxport_examples LANGUAGES C CXX)

if(NOT TARGET voxport::voxport)
  find_package(voxport REQUIRED)
endif()

add_executable(subtitles subtitles.c)
set_target_properties(subtitles PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_link_libraries(subtitles PRIVATE voxport::voxport)

add_executable(transcribe_files transcribe_files.cpp)
set_target_properties(transcribe_files PROPERTIES CXX_STANDARD 17 CXX_EXTENSIONS OFF)
target_link_libraries(transcribe_files PRIVATE voxport::voxport)
