voxport_layer(graph USES base kernels)
