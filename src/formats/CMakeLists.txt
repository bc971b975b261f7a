find_package(pugixml REQUIRED)

voxport_layer(formats USES base checkpoint graph kernels fusion
  LINKS ONNX::onnx_proto protobuf::libprotobuf pugixml::pugixml)

# Core ML's messages are generated while configuring, so that linters find their header without a build.
set(schema ${CMAKE_CURRENT_SOURCE_DIR}/coreml/mlmodel.proto)
set(messages ${CMAKE_CURRENT_BINARY_DIR}/mlmodel.pb.cc)
get_target_property(protoc protobuf::protoc LOCATION)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${schema} ${protoc})
if(${schema} IS_NEWER_THAN ${messages} OR ${protoc} IS_NEWER_THAN ${messages})
  execute_process(COMMAND ${protoc} --cpp_out=${CMAKE_CURRENT_BINARY_DIR} mlmodel.proto
                  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/coreml COMMAND_ERROR_IS_FATAL ANY)
endif()
target_sources(voxport_formats PRIVATE ${messages})
set_source_files_properties(${messages} PROPERTIES COMPILE_OPTIONS -w)
set_source_files_properties(coreml/encode.cpp coreml/decode.cpp PROPERTIES
  COMPILE_OPTIONS "-isystem;${CMAKE_CURRENT_BINARY_DIR}")
