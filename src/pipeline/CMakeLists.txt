include(${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)

find_package(nlohmann_json REQUIRED)
find_file(VOXPORT_SILERO_VAD silero_vad_16k_sequence.onnx PATH_SUFFIXES share/silero-vad ../share/silero-vad
  DOC "The speech detector to embed: silero_vad_16k_sequence.onnx from the silero-vad wheel")
if(NOT EXISTS "${VOXPORT_SILERO_VAD}")
  message(FATAL_ERROR "The speech detector is missing. Build with ./dev, or set VOXPORT_SILERO_VAD to "
    "silero_vad_16k_sequence.onnx from the silero-vad package on PyPI.")
endif()

voxport_layer(pipeline USES base checkpoint audio text kernels formats engine models LINKS nlohmann_json::nlohmann_json)
voxport_embed(voxport_pipeline silero_vad_model ${VOXPORT_SILERO_VAD})
