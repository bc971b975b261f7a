pkg_check_modules(audio_libraries REQUIRED IMPORTED_TARGET GLOBAL sndfile libmpg123>=1.27 soxr)
find_program(VOXPORT_BUILD_FFMPEG ffmpeg DOC "The ffmpeg program to fall back on when the PATH has none")

voxport_layer(audio USES base LINKS PkgConfig::audio_libraries)
set_source_files_properties(ffmpeg_decoder.cpp PROPERTIES COMPILE_DEFINITIONS
  VOXPORT_BUILD_FFMPEG="$<$<BOOL:${VOXPORT_BUILD_FFMPEG}>:${VOXPORT_BUILD_FFMPEG}>")
