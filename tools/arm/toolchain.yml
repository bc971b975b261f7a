# What runs on this machine to build for Linux on Arm, and to run the result.
channels:
  - conda-forge
dependencies:
  - gxx_impl_linux-aarch64>=14,<15
  - sysroot_linux-aarch64>=2.28,<2.29  # The compiler asks for one. Debian's libraries need Debian's own
  - qemu-execve-aarch64>=10,<11
