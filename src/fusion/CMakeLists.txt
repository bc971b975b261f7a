voxport_layer(fusion USES base graph kernels)
