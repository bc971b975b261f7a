find_package(hwy REQUIRED GLOBAL)

voxport_layer(kernels USES base LINKS hwy::hwy)

add_executable(machine_limits EXCLUDE_FROM_ALL machine_limits/main.cpp)
target_link_libraries(machine_limits PRIVATE voxport_kernels hwy::hwy)
