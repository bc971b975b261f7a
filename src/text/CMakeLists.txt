find_package(nlohmann_json REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(pugixml REQUIRED)
pkg_check_modules(cmark REQUIRED IMPORTED_TARGET GLOBAL libcmark-gfm)
pkg_check_modules(pcre2 REQUIRED IMPORTED_TARGET GLOBAL libpcre2-8>=10.40)
# Its pkg-config file would also link the trainer.
find_library(SENTENCEPIECE_LIBRARY sentencepiece REQUIRED)

voxport_layer(text USES base checkpoint
  LINKS nlohmann_json::nlohmann_json OpenSSL::Crypto pugixml::pugixml PkgConfig::cmark PkgConfig::icu PkgConfig::pcre2
    ${SENTENCEPIECE_LIBRARY})
