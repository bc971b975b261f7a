voxport_layer(graph USES base)
# A fused multiply-add would round in another way, and every system must make the same bytes.
set_source_files_properties(quantize.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=off SKIP_PRECOMPILE_HEADERS ON)
