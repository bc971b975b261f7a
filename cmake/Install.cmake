# What `cmake --install` puts where. The target `installable` builds all of it; tools/package makes it self-contained.

set(CMAKE_INSTALL_LIBDIR lib CACHE STRING "The folder of libvoxport, within the prefix")
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

add_executable(voxport_manual src/cli/manual/main.cpp)
target_link_libraries(voxport_manual PRIVATE voxport_cli)
add_custom_command(OUTPUT share/man/man1/voxport.1 COMMAND voxport_manual share DEPENDS voxport_manual
  COMMENT "Writing the manual page and the shell completions")

add_custom_target(installable ALL DEPENDS share/man/man1/voxport.1)
add_dependencies(installable voxport voxport_shared)
if(TARGET voxport_python)
  add_dependencies(installable voxport_python)
endif()

# runtime
install(TARGETS voxport COMPONENT runtime)
install(TARGETS voxport_shared EXPORT voxport
  LIBRARY COMPONENT runtime NAMELINK_COMPONENT development
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
# Even if it stays empty, it ends the search for such a folder.
install(DIRECTORY DESTINATION ${VOXPORT_PRIVATE_DIR} COMPONENT runtime)
if(TARGET voxport_openvino)
  install(TARGETS voxport_openvino DESTINATION ${VOXPORT_PRIVATE_DIR} COMPONENT runtime)
endif()

if(SKBUILD)
  set(share ${SKBUILD_DATA_DIR}/share)
else()
  set(share ${CMAKE_INSTALL_DATAROOTDIR})
endif()
install(DIRECTORY ${PROJECT_BINARY_DIR}/share/ DESTINATION ${share} COMPONENT runtime)

# documents
cmake_path(REPLACE_FILENAME VOXPORT_SILERO_VAD LICENSE OUTPUT_VARIABLE silero_licence)
install(FILES ${silero_licence} DESTINATION ${CMAKE_INSTALL_DOCDIR}/third-party/silero-vad COMPONENT documents OPTIONAL)
install(FILES LICENSE README.md TYPE DOC COMPONENT documents)
install(DIRECTORY docs TYPE DOC COMPONENT documents)

# development
install(DIRECTORY include/voxport TYPE INCLUDE COMPONENT development)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/voxport)
install(EXPORT voxport NAMESPACE voxport:: FILE voxport-config.cmake DESTINATION ${package_dir} COMPONENT development)
write_basic_package_version_file(voxport-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/voxport-config-version.cmake DESTINATION ${package_dir} COMPONENT development)

file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
file(CONFIGURE OUTPUT voxport.pc @ONLY CONTENT [=[
libdir=${pcfiledir}/..
includedir=${pcfiledir}/@to_headers@

Name: voxport
Description: @PROJECT_DESCRIPTION@
Version: @PROJECT_VERSION@
Cflags: "-I${includedir}"
Libs: "-L${libdir}" -lvoxport
]=])
install(FILES ${PROJECT_BINARY_DIR}/voxport.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT development)
