# Fused graphs are checked by running them.
target_link_libraries(fusion_tests PRIVATE voxport_engine)
