# The Python extension, over libvoxport's public headers alone. With build/python on its path, Python imports the package.

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module OPTIONAL_COMPONENTS Development.SABIModule)
# Its CMake files are inside its Python package, which the Python that this is built for need not have.
find_package(nanobind CONFIG REQUIRED HINTS ${Python_SITEARCH}/nanobind/cmake
  PATH_SUFFIXES lib/python3.11/site-packages/nanobind/cmake)

set(package ${CMAKE_CURRENT_BINARY_DIR}/voxport)
# nanobind has the stable ABI from Python 3.12 on, and ignores STABLE_ABI for 3.11.
nanobind_add_module(voxport_python STABLE_ABI NB_STATIC NB_SUPPRESS_WARNINGS NB_DOMAIN voxport
  src/arguments.cpp src/module.cpp src/results.cpp)
set_target_properties(voxport_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package}
  INSTALL_RPATH $<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>/lib BUILD_WITH_INSTALL_RPATH ON)
foreach(library nanobind-static nanobind-static-abi3)
  if(TARGET ${library})
    target_compile_options(${library} PRIVATE -w)
  endif()
endforeach()
target_link_libraries(voxport_python PRIVATE voxport::voxport)
voxport_keep_private(voxport_python)
install(TARGETS voxport_python DESTINATION . COMPONENT python EXCLUDE_FROM_ALL)

# Links, so that an edit needs no build.
file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/voxport
  voxport/*.py voxport/*.pyi voxport/py.typed voxport/ray)
file(MAKE_DIRECTORY ${package})
foreach(entry IN LISTS entries)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/voxport/${entry} ${package}/${entry} SYMBOLIC)
endforeach()
file(CREATE_LINK ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${package}/bin SYMBOLIC)
file(CREATE_LINK ${PROJECT_BINARY_DIR}/lib ${package}/lib SYMBOLIC)
