voxport_layer(nn USES base checkpoint graph)
