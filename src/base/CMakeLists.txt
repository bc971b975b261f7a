include(${PROJECT_SOURCE_DIR}/cmake/SourceDigest.cmake)

find_package(OpenSSL REQUIRED COMPONENTS Crypto)
pkg_check_modules(icu REQUIRED IMPORTED_TARGET GLOBAL icu-i18n icu-uc)

voxport_layer(base LINKS OpenSSL::Crypto PkgConfig::icu Threads::Threads ${CMAKE_DL_LIBS})
voxport_add_source_digest(voxport_base)
set_source_files_properties(version.cpp PROPERTIES COMPILE_DEFINITIONS VOXPORT_VERSION="${PROJECT_VERSION}")
