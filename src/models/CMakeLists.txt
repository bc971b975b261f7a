find_package(ZLIB REQUIRED)

voxport_layer(models USES base checkpoint text graph nn formats engine decode LINKS ZLIB::ZLIB)
