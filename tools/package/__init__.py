"""Turns what CMake installs into packages that work wherever they are put: two archives and a wheel."""
