#include "text/tokenizers/base64.h"

#include <openssl/evp.h>

#include "base/format.h"

namespace voxport {
namespace {

// `convert` is one of OpenSSL's two, which return the size of their result, or -1.
std::optional<std::string> converted(std::string_view input, size_t most_bytes, decltype(&EVP_EncodeBlock) convert) {
  std::string output(most_bytes, '\0');
  const int size = convert(reinterpret_cast<unsigned char*>(output.data()),
                           reinterpret_cast<const unsigned char*>(input.data()), static_cast<int>(input.size()));
  if (size <= 0) return std::nullopt;
  output.resize(size);
  return output;
}

}  // namespace

std::string to_base64(std::string_view bytes) {
  // Four characters for every three bytes, and the zero that ends them.
  return converted(bytes, (4 * ((bytes.size() + 2) / 3)) + 1, EVP_EncodeBlock).value_or("");
}

std::optional<std::string> from_base64(std::string_view text) {
  // Tools wrap their base64 in lines.
  std::string unwrapped(text);
  std::erase_if(unwrapped, [](char c) { return c == '\r' || c == '\n'; });
  text = trim(unwrapped);
  if (text.ends_with("===")) return std::nullopt;
  std::optional<std::string> bytes = converted(text, text.size(), EVP_DecodeBlock);
  // OpenSSL reads the padding as zeros.
  if (bytes) bytes->resize(bytes->size() - (text.size() - 1 - text.find_last_not_of('=')));
  return bytes;
}

}  // namespace voxport
