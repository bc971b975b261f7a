#include "base/hash.h"

#include <openssl/evp.h>

#include <array>

#include "base/error.h"

namespace voxport {

Hasher::Hasher(Algorithm algorithm) : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  const EVP_MD* digest = algorithm == Algorithm::sha1 ? EVP_sha1() : EVP_sha256();
  require(context_ && EVP_DigestInit_ex(context_.get(), digest, nullptr) == 1, "OpenSSL cannot start a digest");
}

Hasher& Hasher::add(std::string_view bytes) {
  require(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()) == 1, "OpenSSL cannot update a digest");
  return *this;
}

std::string Hasher::finish() {
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  unsigned size = 0;
  require(EVP_DigestFinal_ex(context_.get(), digest.data(), &size) == 1, "OpenSSL cannot finish a digest");
  std::string text;
  for (unsigned i = 0; i < size; ++i) text += fmt("{:02x}", digest.at(i));
  return text;
}

}  // namespace voxport
