include(${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)

voxport_layer(convert USES base checkpoint audio graph formats engine models bundle)
voxport_embed(voxport_convert speech_sample ${PROJECT_SOURCE_DIR}/samples/hello.flac)
