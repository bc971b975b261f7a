# What a finished binary needs at run time. The build folder has the layout of an installation, so that both find their
# files in the same way: see src/base/os/installation.h.

include(CMakeDependentOption)
cmake_dependent_option(VOXPORT_STATIC_RUNTIME
  "Link GCC's C++ library statically, so that voxport loads where the system's is older" ON
  LINUX OFF)

set(VOXPORT_PRIVATE_DIR lib/voxport)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${VOXPORT_PRIVATE_DIR})

# voxport_link_to(FILE NAME): lets the build folder's binaries, and not installed ones, use FILE.
function(voxport_link_to file name)
  file(CREATE_LINK ${file} ${PROJECT_BINARY_DIR}/${VOXPORT_PRIVATE_DIR}/${name} SYMBOLIC)
endfunction()

# voxport_keep_private(TARGET): other libraries in the process see nothing of the archives that TARGET links.
# With two C++ libraries in one process, pass no iostream to a shared library, and do not use uncaught_exceptions().
function(voxport_keep_private target)
  if(NOT APPLE)
    target_link_options(${target} PRIVATE LINKER:--exclude-libs,ALL)
  endif()
  if(VOXPORT_STATIC_RUNTIME)
    target_link_options(${target} PRIVATE -static-libstdc++)
    # Helpers such as those for _Float16 come from this archive. The unwinder stays the system's.
    target_link_libraries(${target} PRIVATE gcc)
  endif()
endfunction()
