// What a loaded model can do. One check, in models/options.h, refuses the rest.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace voxport {

struct Capabilities {
  bool honours(std::string_view option) const;
  // `language` is a code or a tag.
  bool knows(std::string_view language) const;

  std::string model;  // As a message calls it.
  // Of the options that their rows call abilities, the names of those that it honours.
  std::vector<std::string> options;
  // Codes. Empty if they are not known: any is then taken, and has no effect.
  std::vector<std::string> languages;
  // By an option's name: what to tell a user for whom it is refused.
  std::map<std::string, std::string, std::less<>> advice;
};

}  // namespace voxport
