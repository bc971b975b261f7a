voxport_layer(api USES base hub text bundle pipeline convert)
