#include "server/http/multipart.h"

#include <algorithm>
#include <utility>

namespace voxport {
namespace {

// RFC 2046 allows 70.
constexpr size_t kMaxBoundaryBytes = 200;

[[noreturn]] void throw_malformed_form(std::string_view problem) {
  throw HttpError(400, "invalid_body", fmt("the form is malformed: {}", problem));
}

// Of a header's value such as `form-data; name="file"`. Empty if it has none of that name.
std::string header_parameter(std::string_view header, std::string_view name) {
  std::string parameter;  // So far, without its quotes.
  bool quoted = false;
  for (size_t i = 0; i <= header.size(); ++i) {
    if (i == header.size() || (header[i] == ';' && !quoted)) {
      const size_t sign = parameter.find('=');
      if (sign != std::string::npos && ascii_lower(trim(parameter.substr(0, sign))) == name) {
        return std::string(trim(parameter.substr(sign + 1)));
      }
      parameter.clear();
    } else if (header[i] == '"') {
      quoted = !quoted;
    } else {
      if (quoted && header[i] == '\\' && i + 1 < header.size()) ++i;
      parameter += header[i];
    }
  }
  return {};
}

}  // namespace

bool is_multipart_form(std::string_view content_type) {
  return ascii_lower(trim(content_type.substr(0, content_type.find(';')))) == "multipart/form-data";
}

MultipartParser::MultipartParser(std::string_view content_type, HttpExchange::Receiver begin_part,
                                 HttpExchange::Receiver receive)
    : begin_part_(std::move(begin_part)), receive_(std::move(receive)) {
  const std::string boundary = header_parameter(content_type, "boundary");
  if (boundary.empty()) throw_malformed_form("its Content-Type gives no boundary");
  if (boundary.size() > kMaxBoundaryBytes) throw_malformed_form("its boundary is too long");
  delimiter_ = "\r\n--" + boundary;
}

void MultipartParser::feed(std::string_view bytes) {
  unparsed_ += bytes;
  std::string_view rest = unparsed_;
  for (bool more = true; more && state_ != State::epilogue;) {
    more = state_ == State::preamble || state_ == State::content ? parse_content(rest) : parse_line(rest);
  }
  unparsed_.erase(0, state_ == State::epilogue ? unparsed_.size() : unparsed_.size() - rest.size());
}

void MultipartParser::finish() const {
  if (state_ == State::preamble) throw_malformed_form("it lacks the boundary that its Content-Type gives");
  if (state_ != State::epilogue) throw_malformed_form("it ends before its closing boundary");
}

bool MultipartParser::parse_content(std::string_view& rest) {
  const size_t found = rest.find(delimiter_);
  // The last bytes may be the start of a delimiter.
  const size_t size = found != rest.npos ? found : rest.size() - std::min(rest.size(), delimiter_.size() - 1);
  if (state_ == State::preamble) {
    count_header_bytes(size);
  } else if (size > 0) {
    receive_(rest.substr(0, size));
  }
  rest.remove_prefix(size);
  if (found == rest.npos) return false;
  rest.remove_prefix(delimiter_.size());
  state_ = State::delimiter_line;
  header_bytes_ = 0;
  return true;
}

bool MultipartParser::parse_line(std::string_view& rest) {
  const size_t end = rest.find('\n');
  const std::string_view piece = rest.substr(0, end == rest.npos ? end : end + 1);
  rest.remove_prefix(piece.size());
  line_ += piece;
  if (state_ == State::delimiter_line && line_.starts_with("--")) {
    state_ = State::epilogue;
    return true;
  }
  count_header_bytes(piece.size());
  if (end == std::string_view::npos) return false;

  const std::string line = std::exchange(line_, {});
  if (!line.ends_with("\r\n")) throw_malformed_form("its lines must end with CR LF");
  if (state_ == State::delimiter_line) {
    if (!trim(line).empty()) throw_malformed_form("a boundary is followed by other text");
    state_ = State::headers;
  } else if (line == "\r\n") {
    begin_part_(std::exchange(part_name_, {}));
    state_ = State::content;
  } else if (const size_t colon = line.find(':'); colon == std::string::npos) {
    throw_malformed_form("a part's header has no colon");
  } else if (ascii_lower(line.substr(0, colon)) == "content-disposition") {
    part_name_ = header_parameter(line, "name");
  }
  return true;
}

void MultipartParser::count_header_bytes(size_t count) {
  if ((header_bytes_ += count) <= kMaxHeaderBytes) return;
  throw_malformed_form(fmt("{} {}",
                           state_ == State::preamble ? "no boundary is in its first" : "a part's headers are over",
                           format_bytes(kMaxHeaderBytes)));
}

}  // namespace voxport
