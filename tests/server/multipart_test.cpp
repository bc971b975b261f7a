// The parser of forms. The forms of real clients are in tests/python.

#include "server/http/multipart.h"

#include <random>

#include "support/support.h"

namespace voxport {
namespace {

using FormParts = std::vector<std::pair<std::string, std::string>>;

constexpr std::string_view kFormType = "multipart/form-data; boundary=edge";

FormParts parse_form(std::string_view body, size_t piece_size, std::string_view type = kFormType) {
  FormParts parts;
  MultipartParser parser(
      type, [&](std::string_view name) { parts.emplace_back(name, ""); },
      [&](std::string_view piece) { parts.back().second += piece; });
  for (size_t start = 0; start < body.size(); start += piece_size) parser.feed(body.substr(start, piece_size));
  parser.finish();
  return parts;
}

std::string random_text(std::mt19937& random, const std::vector<std::string_view>& words) {
  std::string text;
  for (size_t count = random() % 12; count > 0; --count) text += words[random() % words.size()];
  return text;
}

TEST(Multipart, ContentThatResemblesADelimiterSurvivesAnyCuts) {
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    FormParts parts;
    std::string body;
    for (size_t count = random() % 4; count > 0; --count) {
      const auto& [name, content] = parts.emplace_back(
          fmt("part{}[]", count), random_text(random, {"\r", "\n", "\r\n", "-", "\r\n--edg", "x--edge", {"\0", 1}}));
      body += fmt("--edge\r\nContent-Disposition: form-data; name=\"{}\"\r\n\r\n{}\r\n", name, content);
    }
    for (const size_t piece_size : {1, 2, 7, 9, 1000}) ASSERT_EQ(parse_form(body + "--edge--\r\n", piece_size), parts);
  }
}

TEST(Multipart, JunkGetsTheSameResultHoweverItIsCut) {
  std::mt19937 random(2);
  int accepted = 0;
  for (int round = 0; round < 2000; ++round) {
    const std::string body = random_text(random, {"\r\n--edge\r\n", "\r\n--edge", "\r\n", "\r\n", "\n", "--", "x", "\"",
                                                  "\\", ";", "Content-Disposition: form-data; name="}) +
                             "\r\n--edge--";
    const auto outcome = [&](size_t piece_size) -> std::optional<FormParts> {
      try {
        return parse_form(body, piece_size);
      } catch (const HttpError& error) {
        EXPECT_EQ(error.status, 400);
        return std::nullopt;
      }
    };
    ASSERT_EQ(outcome(1), outcome(1000));
    accepted += outcome(1000) ? 1 : 0;
  }
  EXPECT_THAT(accepted, testing::AllOf(testing::Gt(100), testing::Lt(1900)));
}

TEST(Multipart, ReadsEveryLegalSpelling) {
  const std::string body =
      "A preamble.\r\n--a=b c \t\r\n"
      "content-type: text/plain\r\ncontent-disposition:form-data;NAME=model\r\n\r\none\r\n--a=b c\r\n"
      "Content-Disposition: form-data; filename=\"x\\\"; name=\\\"ü\"; name=\"file\"\r\n\r\n\r\n--a=b c--An epilogue.";
  EXPECT_EQ(parse_form(body, 5, "Multipart/Form-Data; charset=utf-8; boundary=\"a=b c\""),
            (FormParts{{"model", "one"}, {"file", ""}}));
  EXPECT_TRUE(is_multipart_form("Multipart/Form-Data ; boundary=a"));
  EXPECT_FALSE(is_multipart_form("multipart/mixed; boundary=a"));
}

TEST(Multipart, SaysWhatIsMalformed) {
  const auto problem = [](const std::string& body) { return error_of([&] { parse_form(body, 100); }); };
  const std::string too_long(2 * MultipartParser::kMaxHeaderBytes, 'a');
  EXPECT_THAT(problem("--other\r\n\r\n\r\n--other--"), HasSubstr("lacks the boundary"));
  EXPECT_THAT(problem("--edge\r\n\r\ncut"), HasSubstr("ends before"));
  EXPECT_THAT(problem("--edge\n\n"), HasSubstr("CR LF"));
  EXPECT_THAT(problem("--edges\r\n"), HasSubstr("other text"));
  EXPECT_THAT(problem("--edge\r\njunk\r\n"), HasSubstr("no colon"));
  EXPECT_THAT(problem(too_long), HasSubstr("no boundary is in its first"));
  EXPECT_THAT(problem("--edge\r\n" + too_long), HasSubstr("headers are over"));
}

}  // namespace
}  // namespace voxport
