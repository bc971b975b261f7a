find_package(hwy REQUIRED GLOBAL)

voxport_layer(kernels USES base LINKS hwy::hwy)
# Highway includes each file again for each target.
set_target_properties(voxport_kernels PROPERTIES UNITY_BUILD OFF)

add_executable(machine_limits EXCLUDE_FROM_ALL machine_limits/main.cpp)
target_link_libraries(machine_limits PRIVATE voxport_kernels hwy::hwy)
