// A streaming parser of multipart/form-data (RFC 7578), which Beast lacks.
#pragma once

#include <string>
#include <string_view>

#include "server/http/exchange.h"

namespace voxport {

bool is_multipart_form(std::string_view content_type);

// Keeps no more of the body than one part's headers. Throws an HttpError for a form that is malformed.
class MultipartParser {
 public:
  // For a part's headers, and for the text before the first part.
  static constexpr size_t kMaxHeaderBytes = 16'000;

  // `begin_part` gets a part's name, and `receive` then its content, in pieces.
  MultipartParser(std::string_view content_type, HttpExchange::Receiver begin_part, HttpExchange::Receiver receive);

  // The body may be cut anywhere.
  void feed(std::string_view bytes);
  void finish() const;

 private:
  enum class State : uint8_t { preamble, delimiter_line, headers, content, epilogue };

  // Each consumes the start of `rest`, and returns false if it needs more input.
  bool parse_content(std::string_view& rest);
  bool parse_line(std::string_view& rest);
  void count_header_bytes(size_t count);

  std::string delimiter_;
  HttpExchange::Receiver begin_part_;
  HttpExchange::Receiver receive_;
  State state_ = State::preamble;
  // The first delimiter needs no line break before it.
  std::string unparsed_ = "\r\n";
  std::string line_;
  std::string part_name_;
  size_t header_bytes_ = 0;
};

}  // namespace voxport
