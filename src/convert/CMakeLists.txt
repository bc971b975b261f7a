include(${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)

voxport_layer(convert USES base checkpoint audio text graph kernels fusion formats engine models bundle pipeline)
voxport_embed(voxport_convert report_style ${CMAKE_CURRENT_SOURCE_DIR}/verify/report.css)
