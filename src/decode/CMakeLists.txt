voxport_layer(decode USES base graph engine)
