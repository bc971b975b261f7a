// Web and mail addresses, and the names of files.
#include "base/format.h"
#include "text/spoken/rule.h"

namespace voxport::spoken {
namespace {

std::string address(std::string_view written) {
  static const Table marks(".=dot,/=slash,@=at,:=colon");
  static const Pattern mark(R"([^\p{L}\p{N}])");
  return mark.replace(written,
                      [](const Match& match) { return marks.has(match[0]) ? fmt(" {} ", marks.said(match[0])) : " "; });
}

}  // namespace

void add_addresses(Rules& rules) {
  // An address's query and fragment are not spoken.
  rules.add(R"(\b(?:https?://(?:www\.)?|www\.)([^ ?#<>"”)]*[\p{L}\p{N}])/?(?:[?#][^ <>"”)]*[\w=])?)",
            [](const Match& match) { return address(match[1]); });
  rules.add(R"((?<![\w.+-])[\w.+-]++@[\w-]++(?:\.[\w-]++){1,5})", [](const Match& match) { return address(match[0]); });
  rules.add(R"((?<=\w)\.(?=(?:com|org|net|edu|gov|io|co\.uk|uk|txt|md|pdf|json|ya?ml|html|csv|py|js|cpp|exe|zip)\b))",
            " dot ");
}

}  // namespace voxport::spoken
