find_package(hwy REQUIRED GLOBAL)

voxport_layer(kernels USES base LINKS hwy::hwy)
