# Defines `voxport::kSourceDigest`, a digest of the sources that decide what a cached file holds. The program and
# libvoxport have the same, and so share their caches. Included, this gives voxport_add_source_digest(TARGET), whose
# rule runs this file again as a script.

cmake_path(SET source_root NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../src)
if(NOT CMAKE_SCRIPT_MODE_FILE)
  set(watched CONFIGURE_DEPENDS)
endif()
file(GLOB_RECURSE digested RELATIVE ${source_root} ${watched} ${source_root}/*.cpp ${source_root}/*.h)
list(FILTER digested EXCLUDE REGEX "^(api|cli|server)/")
list(TRANSFORM digested PREPEND ${source_root}/)

function(voxport_add_source_digest target)
  set(script ${CMAKE_CURRENT_FUNCTION_LIST_FILE})
  add_custom_command(OUTPUT source_digest.cpp COMMAND ${CMAKE_COMMAND} -P ${script} DEPENDS ${script} ${digested})
  set_source_files_properties(source_digest.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
  target_sources(${target} PRIVATE source_digest.cpp)
endfunction()

if(CMAKE_SCRIPT_MODE_FILE)
  foreach(file IN LISTS digested)
    file(SHA256 ${file} hash)
    string(SHA256 digest "${digest}${hash}")
  endforeach()
  file(WRITE source_digest.cpp "namespace voxport {\nextern const char kSourceDigest[] = \"${digest}\";\n}\n")
endif()
