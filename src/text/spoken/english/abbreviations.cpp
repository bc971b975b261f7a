// Abbreviations. One keeps its dot only where that also ends a sentence.
#include "base/format.h"
#include "text/spoken/rule.h"

namespace voxport::spoken {
namespace {

// "St" and "Dr" before a capital: "12 Oak St. Later" and "Visit St. Louis".
bool is_street(const Match& match) {
  static const Pattern house = english_pattern(R"((?:\b\d{1,5}[A-Za-z]?(?: \p{Lu}\w*\.?){1,3}|\d(?:st|nd|rd|th)) \z)");
  static const Pattern name = english_pattern(R"(\b(?!{opener})\p{Lu}\w+ \z)");
  static const Pattern inner_name = english_pattern(R"([\w,] (?!(?:Mount|Mt|Port|Fort|Lake|East|Old) )\p{Lu}\w+ \z)");
  static const Pattern opener = english_pattern(R"( (?!No\b|Who\b|\w\.){opener})");
  static const Pattern saint(
      " (?:Albans|Andrew|Anne?|Anthony|Augustine|Bernard|Catherine|Clair|Croix|Francis|George|Helen|Ives|James|John|"
      "Joseph|Jude|Kitts|Laurent|Lawrence|Louis|Luci|Luke|Margaret|Mark|Martin|Mary|Michael|Moritz|Nicholas|Pancras|"
      "Patrick|Paul|Peter|Stephen|Thomas|Valentine|Vincent)");
  static const Pattern street(
      R"(\b(?:(?:down|along|[Oo]n|off) (?!Mount |Lake )\p{Lu}\w+|Main|High|Wall|Oak|Elm|Baker|Church|Park|Market|King|Queen|Oxford) \z)");
  if (match[1] != "St" && match[1] != "Dr") return false;
  if (!follows(match, name)) return follows(match, house) && !saint.starts(match.after);
  if (opener.starts(match.after)) return true;
  if (match[1] == "Dr") return follows(match, house);
  if (follows(match, street)) return true;
  return !saint.starts(match.after) && (follows(match, house) || follows(match, inner_name));
}

// "no. 5" is a number, but not in "The answer was no. 5 people left."
bool is_refusal(const Match& match) {
  static const Pattern answer(
      R"(\b(?:said|say|says|saying|answered|replied|voted?|told \w+|or|[Oo]h|firm|flat|(?:answer|reply|verdict) (?:is|was))[,:]? ["“]?\z)");
  static const Pattern sentence_start = english_pattern(R"({start}\z)");
  static const Pattern amount = english_pattern("{number}(?:(?: more)?{counted}| of (?:us|them|you)\\b)");
  return match[0].ends_with(' ') && (follows(match, answer) || (amount.starts(match.after) &&
                                                                (match[1] == "no" || follows(match, sentence_start))));
}

}  // namespace

void add_abbreviations(Rules& rules) {
  // Before a name.
  static const Table titles(
      "Mr=Mister,Mrs=Missus,Ms=Miz,Dr=Doctor,Prof=Professor,St=Saint,Mt=Mount,Ft=Fort,Capt=Captain,Col=Colonel,"
      "Gen=General,Gov=Governor,Lt=Lieutenant,Maj=Major,Sgt=Sergeant,Rev=Reverend,Sen=Senator,Rep=Representative,"
      "Hon=Honorable,Pres=President");
  // Before a number.
  static const Table labels(
      "No=number,no=number,Nos=numbers,nos=numbers,Fig=figure,fig=figure,Vol=volume,vol=volume,Ch=chapter,ch=chapter,"
      "Pt=part,pt=part,p=page,pp=pages,Apt=apartment,Ext=extension,ext=extension,Tel=telephone,tel=telephone,c=circa,"
      "ca=circa,"
      "Sec=section,Art=article,Op=opus,Est=established,est=established");
  // These may end a sentence.
  static const Table endings(
      "Mr=Mister,Mrs=Missus,St=Street,Dr=Drive,Ave=Avenue,Rd=Road,Blvd=Boulevard,Jr=Junior,Sr=Senior,Inc=Incorporated,"
      "Ltd=Limited,Co=Company,Corp=Corporation,Bros=Brothers,Dept=Department,dept=department,etc=et cetera");
  static const Table links(
      "e.g=for example,E.g=For example,i.e=that is,I.e=That is,vs=versus,Vs=versus,approx=approximately,"
      "Approx=Approximately,cf=compare");
  static const Table days(
      "Mon=Monday,Tue=Tuesday,Tues=Tuesday,Wed=Wednesday,Thu=Thursday,Thur=Thursday,Thurs=Thursday,Fri=Friday,"
      "Sat=Saturday,Sun=Sunday");

  rules.add(R"(\b(?|)" + titles.group() + R"(\.|(Mrs?|Ms|Dr|St|Mt))(?= \p{Lu}))",
            [](const Match& m) { return is_street(m) ? endings.said(m[1]) + full_stop(m) : titles.said(m[1]); });
  rules.add(R"((?<![\w.]))" + labels.group() + R"(\. ?(?=\d))", [](const Match& m) {
    return ascii_lower(m[1]) == "no" && is_refusal(m) ? unchanged(m) : labels.said(m[1]) + " ";
  });
  rules.add(R"((?<!\w)[#№] ?(?=\d))", "number ");
  rules.add(R"(\b(?|)" + endings.group() + R"(\.|(?<=\w )(St|Ave|Rd|Blvd|Jr|Sr|Ltd|etc))(?!\w))",
            [](const Match& m) { return endings.said(m[1]) + full_stop(m); });
  rules.add(R"(\b)" + links.group() + R"(\b\.?)", [](const Match& m) { return links.said(m[1]); });
  rules.add(R"((?<=\p{Ll} )v\.(?= \p{Lu}))", "versus");
  rules.add(R"(\b)" + days.group() + R"(\.? ?[-–] ?)" + days.group() + R"(\b)",
            [](const Match& m) { return fmt("{} to {}", days.said(m[1]), days.said(m[2])); });
  rules.add(R"(\b)" + days.group() + R"(\.?(?=,? (?:{day} {month}|{month}\.? \d)))",
            [](const Match& m) { return days.said(m[1]); });
}

}  // namespace voxport::spoken
