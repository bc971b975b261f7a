# Each folder under src/ is one static library, and may include only the layers that it names.

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers)

# A fused multiply and add rounds once, so an export would have other bytes where the compiler may use one, as on Arm.
include(CheckSourceCompiles)
check_source_compiles(CXX "#if !defined(__x86_64__) || defined(__FMA__)\nint main() {}\n#endif" VOXPORT_HAS_FMA)
if(VOXPORT_HAS_FMA)
  add_compile_options(-ffp-contract=off)
endif()

# The standard headers cost more to parse than most of our files do, so they are compiled once.
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/standard_headers.cpp CONTENT "")
add_library(voxport_standard_headers OBJECT ${PROJECT_BINARY_DIR}/standard_headers.cpp)
target_precompile_headers(voxport_standard_headers PRIVATE
  <algorithm> <array> <chrono> <cmath> <cstring> <filesystem> <format> <functional> <map> <memory> <numeric>
  <optional> <ranges> <set> <span> <string> <unordered_map> <utility> <variant> <vector>)

# voxport_unity(TARGET SOURCE...): compiles the sources of each folder as one unit, so that their headers are parsed and
# their templates instantiated once. A name that is private to a file must therefore be unique in its folder.
function(voxport_unity target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${VOXPORT_UNITY} UNITY_BUILD_MODE GROUP UNITY_BUILD_RELOCATABLE ON)
  foreach(source IN LISTS ARGN)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# voxport_refuse_lines(REGEX REASON SOURCE...): stops at the first source that has such a line.
function(voxport_refuse_lines regex reason)
  foreach(source IN LISTS ARGN)
    file(STRINGS ${source} lines REGEX "${regex}")
    if(lines)
      message(FATAL_ERROR "${source}: ${reason} ${lines}")
    endif()
  endforeach()
endfunction()

# voxport_refuse_system_code(SOURCE...): only src/base/os may include the system's headers, or ask which system it is.
function(voxport_refuse_system_code)
  set(folders "arpa|asm|bits|linux|mach|mach-o|net|netinet|sys")
  set(headers "aio|crt_externs|dirent|dlfcn|fcntl|fnmatch|ftw|glob|grp|iconv|ifaddrs|langinfo|libgen|malloc|netdb|poll")
  string(APPEND headers "|pthread|pwd|sched|semaphore|signal|spawn|strings|syslog|termios|unistd|utime|windows|xlocale")
  set(includes "include *<((${folders})/.*|(${headers})\\.h|csignal)>")
  set(branches "(el)?if.*(__linux__|__unix__|__APPLE__|__GLIBC__|_WIN32)")
  set(sources ${ARGN})
  list(FILTER sources EXCLUDE REGEX "/src/base/os/[^/]*$")
  voxport_refuse_lines("^ *# *(${includes}|${branches})" "only src/base/os may have" ${sources})
endfunction()

# voxport_layer(NAME [USES layer...] [LINKS library...] [APART folder]): every source file below the current folder,
# but for those of a folder that makes a target of its own.
function(voxport_layer name)
  cmake_parse_arguments(ARG "" "APART" "USES;LINKS" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.h)
  voxport_refuse_system_code(${sources})
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  if(ARG_APART)
    list(FILTER sources EXCLUDE REGEX "/src/${name}/${ARG_APART}/")
  endif()
  add_library(voxport_${name} STATIC ${sources})
  set_target_properties(voxport_${name} PROPERTIES LINKER_LANGUAGE CXX)
  target_include_directories(voxport_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_precompile_headers(voxport_${name} REUSE_FROM voxport_standard_headers)
  voxport_unity(voxport_${name} ${sources})
  target_link_libraries(voxport_${name} PRIVATE ${ARG_LINKS})
  foreach(used IN LISTS ARG_USES)
    if(NOT TARGET voxport_${used})
      message(FATAL_ERROR "src/${name} may not use src/${used}, which comes after it")
    endif()
    target_link_libraries(voxport_${name} PUBLIC voxport_${used})
  endforeach()

  set(forbidden ${VOXPORT_LAYERS})
  list(REMOVE_ITEM forbidden ${name} ${ARG_USES})
  list(JOIN forbidden "|" forbidden)
  voxport_refuse_lines("^#include \"(${forbidden})/" "src/${name} does not name the layer of" ${sources})
endfunction()
