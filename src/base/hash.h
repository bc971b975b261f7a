// Digests of streams of bytes.
#pragma once

#include <memory>
#include <string>
#include <string_view>

struct evp_md_ctx_st;

namespace voxport {

class Hasher {
 public:
  enum class Algorithm : uint8_t { sha256, sha1 };
  explicit Hasher(Algorithm algorithm = Algorithm::sha256);

  Hasher& add(std::string_view bytes);
  // In lower-case hexadecimal. Nothing may be added afterwards.
  std::string finish();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

}  // namespace voxport
