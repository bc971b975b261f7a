# What ./dev needs to build, lint and test voxport. It is installed into .env/ on first use.
name: voxport
channels:
  - conda-forge
dependencies:
  # Toolchain
  - gxx>=14,<15
  - cmake>=3.28
  - ninja
  - ccache
  - mold
  - pkg-config
  - python>=3.11,<3.12
  - uv
  - patchelf  # Makes the packages relocatable
  # Libraries
  - onnxruntime-cpp[version=">=1.24",build=*cpu*]
  - libonnx
  - libprotobuf
  - libhwy
  - libsndfile
  - mpg123
  - soxr
  - libsentencepiece
  - icu
  - pcre2
  - nlohmann_json
  - yaml-cpp
  - pugixml
  - cmark-gfm
  - zlib
  - libdeflate
  - xxhash>=0.8
  - libcurl
  - libboost-headers>=1.90,<1.92  # Beast and Asio, for the server
  - openssl
  - cli11
  - indicators
  - nanobind
  # Programs that voxport calls
  - ffmpeg[build=lgpl*]
  # Tests and lint
  - gtest
  - gmock
  - clang-format>=22,<23
  - clang-tools>=22,<23
  - clang-22  # Precompiles headers for clang-tidy, and builds the fuzz targets
  - compiler-rt22
