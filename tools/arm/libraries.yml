# The libraries for Arm of which Debian's are too old.
channels:
  - conda-forge
dependencies:
  - libhwy>=1.3,<1.5
  - libgcc>=14,<17
  - libstdcxx>=14,<17
