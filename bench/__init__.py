"""Benchmarks of voxport against the programs that people use for the same work."""
