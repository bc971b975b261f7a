# What ./dev needs to build, lint and test voxport. It is installed into .env/ on first use.
# Each has an upper bound, so that a fresh build's packages ask no more of a system than today's do.
name: voxport
channels:
  - conda-forge
dependencies:
  # Toolchain
  - gxx>=14,<15
  - sysroot_linux-64>=2.28,<2.29  # The oldest glibc that the packages run on. ./dev names the machine's own kind
  - libgcc>=14,<17
  - libstdcxx>=14,<17
  - cmake>=3.29,<5
  - ninja>=1.11,<2
  - ccache>=4.10,<5
  - mold>=2.30,<3
  - pkg-config>=0.29,<1
  - python>=3.11,<3.12
  - uv>=0.9,<0.13
  - patchelf>=0.18,<0.20  # Makes the packages relocatable
  # Libraries
  - onnxruntime-cpp[version=">=1.24,<1.25",build=*cpu*]
  - libonnx>=1.18,<1.23
  - libprotobuf>=6.31,<7.36
  - libhwy>=1.3,<1.5
  - libsndfile>=1.2,<1.3
  - mpg123>=1.32,<1.34
  - soxr>=0.1.3,<0.2
  - libsentencepiece>=0.2,<0.3
  - icu>=75,<79
  - pcre2>=10.40,<11
  - nlohmann_json>=3.11,<4
  - yaml-cpp>=0.8,<0.9
  - pugixml>=1.14,<2
  - cmark-gfm=0.29
  - zlib>=1.3,<2
  - libdeflate>=1.20,<2
  - xxhash>=0.8,<0.9
  - libcurl>=8,<9
  - libboost-headers>=1.90,<1.92  # Beast and Asio, for the server
  - openssl>=3,<4
  - cli11>=2.5,<3
  - indicators>=2.3,<3
  - nanobind>=2.9,<3
  # Programs that voxport calls
  - ffmpeg[version=">=7,<10",build=lgpl*]
  # Tests and lint
  - gtest>=1.15,<2
  - gmock>=1.15,<2
  - clang-format>=22,<23
  - clang-tools>=22,<23
  - clang-22>=22,<23  # Precompiles headers for clang-tidy, and builds the fuzz targets
  - compiler-rt22>=22,<23
