include(${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)

find_package(nlohmann_json REQUIRED)
# Beast and Asio are only headers, and the package of Boost's headers has no CMake files.
find_path(VOXPORT_BOOST_INCLUDE boost/beast.hpp DOC "The folder of Boost's headers")
if(NOT VOXPORT_BOOST_INCLUDE)
  message(FATAL_ERROR "The server needs Boost's headers. `./dev venv test`, like any ./dev command, installs them in .env")
endif()
file(STRINGS ${VOXPORT_BOOST_INCLUDE}/boost/version.hpp boost_version REGEX "^#define BOOST_VERSION ")
string(REGEX MATCH "[0-9]+" boost_version "${boost_version}")
if(boost_version LESS 109000 OR boost_version GREATER_EQUAL 109200)
  message(FATAL_ERROR "The server needs Boost 1.90 or 1.91; ${VOXPORT_BOOST_INCLUDE} has BOOST_VERSION ${boost_version}")
endif()

voxport_layer(server USES base hub audio text models pipeline api LINKS nlohmann_json::nlohmann_json Threads::Threads)
target_include_directories(voxport_server SYSTEM PRIVATE ${VOXPORT_BOOST_INCLUDE})
# Asio has fences, of which GCC warns under ThreadSanitizer. Its handlers all run on one thread here.
target_compile_options(voxport_server PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)

file(GLOB page_files CONFIGURE_DEPENDS page/*)
foreach(file IN LISTS page_files)
  cmake_path(GET file FILENAME name)
  string(MAKE_C_IDENTIFIER page_${name} function)
  voxport_embed(voxport_server ${function} ${file})
endforeach()
