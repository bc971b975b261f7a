# These tests go through libvoxport, and compare it with the program and the examples.
add_subdirectory(${PROJECT_SOURCE_DIR}/examples ${PROJECT_BINARY_DIR}/examples)
set_target_properties(subtitles transcribe_files PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
# A struct with padding could not grow: an older caller's stray bytes would be read as the new field.
target_compile_options(subtitles PRIVATE -Wpedantic -Wpadded)
target_compile_options(transcribe_files PRIVATE -Wpedantic -Wconversion -Wold-style-cast)

target_link_libraries(api_tests PRIVATE voxport::voxport)
add_dependencies(api_tests voxport subtitles transcribe_files)
set_source_files_properties(api/library.cpp PROPERTIES COMPILE_DEFINITIONS
  "VOXPORT_BUILD_DIR=\"${PROJECT_BINARY_DIR}\";VOXPORT_NM=\"${CMAKE_NM}\"")
