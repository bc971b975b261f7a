include(${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)

pkg_check_modules(audio_libraries REQUIRED IMPORTED_TARGET GLOBAL sndfile libmpg123>=1.27 soxr)
find_program(VOXPORT_BUILD_FFMPEG ffmpeg DOC "The ffmpeg program to fall back on when the PATH has none")

voxport_layer(audio USES base LINKS PkgConfig::audio_libraries PkgConfig::icu)
voxport_embed(voxport_audio speech_sample ${PROJECT_SOURCE_DIR}/samples/hello.flac)
if(VOXPORT_BUILD_FFMPEG)
  voxport_link_to(${VOXPORT_BUILD_FFMPEG} ffmpeg)
endif()
