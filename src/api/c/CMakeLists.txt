# libvoxport. Its interface only grows, so its SOVERSION does not follow the release.
file(GLOB sources CONFIGURE_DEPENDS *.cpp *.h)
add_library(voxport_shared SHARED ${sources})
add_library(voxport::voxport ALIAS voxport_shared)
set_target_properties(voxport_shared PROPERTIES
  OUTPUT_NAME voxport EXPORT_NAME voxport SOVERSION 1 DEFINE_SYMBOL ""
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
target_include_directories(voxport_shared PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_precompile_headers(voxport_shared REUSE_FROM voxport_standard_headers)
voxport_unity(voxport_shared ${sources})
target_link_libraries(voxport_shared PRIVATE voxport_api)
voxport_keep_private(voxport_shared)

if(APPLE)
  target_link_options(voxport_shared PRIVATE LINKER:-exported_symbol,_voxport_*)
else()
  # It is never unloaded: the engines' threads outlive every model, and call its kernels.
  target_link_options(voxport_shared PRIVATE
    LINKER:--version-script,${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,nodelete LINKER:--no-undefined)
  set_target_properties(voxport_shared PROPERTIES LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
endif()
