voxport_layer(api USES base hub text engine models bundle pipeline convert)
