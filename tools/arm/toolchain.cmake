# Builds for Linux on Arm with what `./dev arm` installs in .cache/arm.

cmake_path(SET checkout NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../..)
set(arm ${checkout}.cache/arm)

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_SYSROOT ${arm}/debian)
set(CMAKE_C_COMPILER ${arm}/toolchain/bin/aarch64-conda-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER ${arm}/toolchain/bin/aarch64-conda-linux-gnu-g++)
set(CMAKE_CROSSCOMPILING_EMULATOR ${arm}/toolchain/bin/qemu-execve-aarch64 -L ${CMAKE_SYSROOT})

# This compiler does not know Debian's folders for each architecture.
set(CMAKE_LIBRARY_ARCHITECTURE aarch64-linux-gnu)
set(flags "-B${CMAKE_SYSROOT}/usr/lib/aarch64-linux-gnu -idirafter ${CMAKE_SYSROOT}/usr/include/aarch64-linux-gnu -Wno-psabi")
set(CMAKE_C_FLAGS_INIT ${flags})
set(CMAKE_CXX_FLAGS_INIT ${flags})

# The tests need a newer C++ library than Debian's.
set(CMAKE_BUILD_RPATH ${arm}/libraries/lib)

set(CMAKE_FIND_ROOT_PATH ${arm}/libraries)
foreach(kind INCLUDE LIBRARY PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(ENV{PKG_CONFIG_LIBDIR} ${CMAKE_SYSROOT}/usr/lib/aarch64-linux-gnu/pkgconfig)
set(ENV{PKG_CONFIG_SYSROOT_DIR} ${CMAKE_SYSROOT})
# conda-forge's pkg-config would put the sysroot in twice.
set(PKG_CONFIG_ARGN --dont-define-prefix CACHE STRING "")

set(Protobuf_PROTOC_EXECUTABLE ${CMAKE_CURRENT_LIST_DIR}/protoc CACHE FILEPATH "")
set(VOXPORT_SILERO_VAD ${checkout}.env/share/silero-vad/silero_vad_16k_sequence.onnx CACHE FILEPATH "")
