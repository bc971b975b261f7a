voxport_layer(decode USES base text graph kernels engine)
