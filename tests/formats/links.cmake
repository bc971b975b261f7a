# What was written is checked by running it.
target_link_libraries(formats_tests PRIVATE voxport_engine)
