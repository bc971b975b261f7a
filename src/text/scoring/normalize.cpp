#include "text/scoring/normalize.h"

#include <algorithm>
#include <map>
#include <vector>

#include "base/format.h"
#include "base/utf8.h"
#include "text/scoring/english_numbers.h"
#include "text/unicode/characters.h"

namespace voxport {
namespace {

using Words = std::vector<std::string>;
using Replacements = std::map<std::string, std::string, std::less<>>;

// Tables are "from=to", with commas between them.
constexpr std::string_view kWholeWords =
    "hmm=,hm=,mm=,mmm=,mhm=,uh=,um=,uhm=,erm=,"
    "won't=will not,can't=can not,cannot=can not,shan't=shall not,let's=let us,y'all=you all,ma'am=madam,"
    "gonna=going to,wanna=want to,gotta=got to,kinda=kind of,sorta=sort of,dunno=do not know,ain't=aint,"
    "mr=mister,mrs=missus,dr=doctor,st=saint,prof=professor,capt=captain,col=colonel,gen=general,gov=governor,"
    "lt=lieutenant,sgt=sergeant,rev=reverend,hon=honorable,sen=senator,jr=junior,sr=senior,esq=esquire,mt=mount,"
    "vs=versus,etc=et cetera,ok=okay,alright=all right";
constexpr std::string_view kEndings = "n't= not,'re= are,'s= is,'d= would,'ll= will,'ve= have,'m= am";
// Each also takes the endings of kInflections.
constexpr std::string_view kBritishStems =
    "ardour=ardor,armour=armor,behaviour=behavior,colour=color,endeavour=endeavor,favour=favor,flavour=flavor,"
    "harbour=harbor,honour=honor,humour=humor,labour=labor,neighbour=neighbor,odour=odor,parlour=parlor,rumour=rumor,"
    "saviour=savior,splendour=splendor,vapour=vapor,vigour=vigor,centre=center,fibre=fiber,litre=liter,metre=meter,"
    "kilometre=kilometer,sombre=somber,theatre=theater,defence=defense,licence=license,offence=offense,grey=gray,"
    "programme=program,mould=mold,plough=plow,cancell=cancel,counsell=counsel,labell=label,marvell=marvel,"
    "travell=travel,apologis=apologiz,civilis=civiliz,criticis=criticiz,organis=organiz,realis=realiz,"
    "recognis=recogniz";
constexpr std::string_view kInflections = ",s,e,es,ed,ing,er,ers,or,ous,able,ite,ist,ful,less,hood,ation,ations";

Replacements parse_table(std::string_view table) {
  Replacements replacements;
  for (const std::string_view entry : split(table, ',')) {
    const std::vector<std::string_view> sides = split(entry, '=');
    replacements.emplace(sides[0], sides[1]);
  }
  return replacements;
}

Replacements make_word_replacements() {
  Replacements replacements = parse_table(kWholeWords);
  for (const auto& [british, american] : parse_table(kBritishStems)) {
    for (const std::string_view ending : split(kInflections, ',')) {
      replacements.emplace(british + std::string(ending), american + std::string(ending));
    }
  }
  return replacements;
}

std::string without_remarks(std::string_view text) {
  constexpr std::string_view kOpening = "[<(";
  constexpr std::string_view kClosing = "]>)";
  // A bracket that stays open for longer is stray, and hides nothing.
  constexpr size_t kLongestRemark = 200;
  std::string kept;
  for (size_t offset = 0; offset < text.size(); ++offset) {
    const size_t kind = kOpening.find(text[offset]);
    const size_t length = kind == text.npos ? kind : text.substr(offset, kLongestRemark).find(kClosing[kind]);
    kept += length == text.npos ? text[offset] : ' ';
    if (length != text.npos) offset += length;
  }
  return kept;
}

// Letters, marks and numbers of every kind.
bool is_scored(char32_t character) { return is_word_character(character) || is_number(character); }

bool is_digit(char32_t character) { return character >= '0' && character <= '9'; }

// The English word for a sign that is spoken; empty for the others.
std::string_view spoken_sign(char32_t sign) {
  static const std::map<char32_t, std::string_view> kSigns = {{U'%', "percent"}, {U'&', "and"},   {U'$', "dollars"},
                                                              {U'£', "pounds"},  {U'€', "euros"}, {U'°', "degrees"}};
  const auto found = kSigns.find(sign);
  return found == kSigns.end() ? "" : found->second;
}

// English keeps the apostrophes inside words and the points inside numbers, and drops the commas inside numbers.
Words words_of(std::string_view text, bool english) {
  const std::u32string characters = U' ' + to_code_points(text) + U' ';
  Words words(1);
  for (size_t index = 1; index + 1 < characters.size(); ++index) {
    const char32_t character = characters[index] == U'’' ? U'\'' : characters[index];
    const auto between = [&](bool (*kind)(char32_t)) {
      return english && kind(characters[index - 1]) && kind(characters[index + 1]);
    };
    if (is_scored(character) || (character == '\'' && between(is_scored)) || (character == '.' && between(is_digit))) {
      append_utf8(words.back(), character);
    } else if (character != ',' || !between(is_digit)) {
      // A sign stays a word of its own until the numbers around it have been read.
      if (english && !spoken_sign(character).empty()) append_utf8(words.emplace_back(), character);
      words.emplace_back();
    }
  }
  std::erase(words, "");
  return words;
}

std::string written_out(std::string_view word, std::string_view next) {
  static const Replacements kWords = make_word_replacements();
  static const Replacements kContractions = parse_table(kEndings);
  std::string endings;
  while (!kWords.contains(word)) {
    const auto ending =
        std::ranges::find_if(kContractions, [&](const auto& entry) { return word.ends_with(entry.first); });
    if (ending == kContractions.end()) return replace_all(word, "'", "") + endings;
    word.remove_suffix(ending->first.size());
    const bool perfect = next == "been" || next == "got" || next == "gone";
    if (perfect && ending->first == "'s") {
      endings.insert(0, " has");
    } else {
      endings.insert(0, perfect && ending->first == "'d" ? " had" : ending->second);
    }
  }
  return kWords.find(word)->second + endings;
}

// A currency's sign comes before its amount, and its name after.
Words with_signs_spoken(Words words) {
  for (size_t index = 0; index < words.size(); ++index) {
    const char32_t sign = first_code_point(words[index]);
    if (spoken_sign(sign).empty()) continue;
    words[index] = spoken_sign(sign);
    if (is_currency_sign(sign) && index + 1 < words.size() && is_digit(words[index + 1][0])) {
      if (words[index + 1] == "1") words[index].pop_back();
      std::swap(words[index], words[index + 1]);
    }
  }
  return words;
}

Words standard_english(const Words& words) {
  Words plain;
  for (size_t index = 0; index < words.size(); ++index) {
    const std::string expanded = written_out(words[index], index + 1 < words.size() ? words[index + 1] : "");
    for (const std::string_view word : split(trim(expanded), ' ')) {
      if (word == "cent" && !plain.empty() && plain.back() == "per") {
        plain.back() = "percent";
      } else {
        plain.emplace_back(word);
      }
    }
  }
  return with_signs_spoken(numbers_to_digits(plain));
}

}  // namespace

std::string normalize_for_scoring(std::string_view text, std::string_view language) {
  const bool english = language == "en";
  const Words words = words_of(without_remarks(folded(text, /*strip_accents=*/english)), english);
  return join(english ? standard_english(words) : words, " ");
}

}  // namespace voxport
