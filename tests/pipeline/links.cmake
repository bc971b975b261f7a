target_link_libraries(pipeline_tests PRIVATE hwy::hwy)
