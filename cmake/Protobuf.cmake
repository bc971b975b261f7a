# Protobuf and ONNX's messages, which several layers use.

# Its own CMake files know what it links, but Debian's package has none.
find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  find_package(Protobuf MODULE REQUIRED)
endif()

find_package(ONNX CONFIG REQUIRED)
# Older releases have no namespace.
if(NOT TARGET ONNX::onnx_proto)
  add_library(ONNX::onnx_proto ALIAS onnx_proto)
endif()
