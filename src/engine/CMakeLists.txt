# ONNX Runtime is opened at run time, so only its headers are needed here.
find_path(ONNXRUNTIME_INCLUDE_DIR onnxruntime_c_api.h PATH_SUFFIXES onnxruntime onnxruntime/core/session REQUIRED)
find_library(ONNXRUNTIME_LIBRARY onnxruntime REQUIRED)

voxport_layer(engine USES base graph kernels formats)
target_include_directories(voxport_engine SYSTEM PRIVATE ${ONNXRUNTIME_INCLUDE_DIR})
set_source_files_properties(onnxruntime/api.cpp PROPERTIES COMPILE_DEFINITIONS
  VOXPORT_ONNXRUNTIME_LIBRARY="${ONNXRUNTIME_LIBRARY}")
