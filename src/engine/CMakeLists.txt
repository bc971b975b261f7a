# ONNX Runtime is opened at run time, so only its headers are needed here.
find_path(ONNXRUNTIME_INCLUDE_DIR onnxruntime_c_api.h PATH_SUFFIXES onnxruntime onnxruntime/core/session REQUIRED)
find_library(ONNXRUNTIME_LIBRARY onnxruntime REQUIRED)
if(APPLE)
  set(onnxruntime_name libonnxruntime.dylib)
else()
  set(onnxruntime_name libonnxruntime.so.1)
endif()

voxport_layer(engine USES base graph kernels fusion formats)
target_include_directories(voxport_engine SYSTEM PRIVATE ${ONNXRUNTIME_INCLUDE_DIR})
set_source_files_properties(onnxruntime/api.cpp PROPERTIES COMPILE_DEFINITIONS
  VOXPORT_ONNXRUNTIME_NAME="${onnxruntime_name}")
voxport_link_to(${ONNXRUNTIME_LIBRARY} ${onnxruntime_name})

# OpenVINO is optional, and only a module that is opened at run time links it.
find_path(VOXPORT_OPENVINO_DIR include/openvino/openvino.hpp PATH_SUFFIXES ../share/openvino share/openvino
  DOC "The openvino folder of OpenVINO's Python package, with include/ and libs/")
file(GLOB openvino_library ${VOXPORT_OPENVINO_DIR}/libs/libopenvino.so* ${VOXPORT_OPENVINO_DIR}/libs/libopenvino.*dylib)
if(openvino_library)
  add_library(voxport_openvino MODULE openvino/module/main.cpp)
  # One search path for both, or CMake would pad the build's with an empty entry, which means the current folder.
  set_target_properties(voxport_openvino PROPERTIES INSTALL_RPATH ${VOXPORT_OPENVINO_DIR}/libs BUILD_WITH_INSTALL_RPATH ON
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${VOXPORT_PRIVATE_DIR})
  target_include_directories(voxport_openvino SYSTEM PRIVATE ${VOXPORT_OPENVINO_DIR}/include)
  target_link_libraries(voxport_openvino PRIVATE voxport_base ${openvino_library})
  voxport_keep_private(voxport_openvino)
  add_dependencies(voxport_engine voxport_openvino)
else()
  message(WARNING "OpenVINO was not found (VOXPORT_OPENVINO_DIR), so IR can be written but not run")
endif()
