voxport_layer(api USES base hub text models bundle pipeline convert)
