// `voxport_manual FOLDER` writes the manual page and the completions, laid out as in /usr/share.
#include <cstdio>

#include "base/error.h"
#include "base/files/output.h"
#include "cli/manual/manual.h"

int main(int count, char** words) {
  using namespace voxport;
  try {
    require(count == 2, "name the folder to write into");
    const fs::path folder = words[1];
    const CommandGrammar program = program_grammar();
    write_file(folder / "man/man1/voxport.1", manual_page(program));
    write_file(folder / "bash-completion/completions/voxport", bash_completions(program));
    write_file(folder / "zsh/site-functions/_voxport", zsh_completions(program));
    write_file(folder / "fish/vendor_completions.d/voxport.fish", fish_completions(program));
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "voxport_manual: %s\n", error.what());
    return 1;
  }
}
