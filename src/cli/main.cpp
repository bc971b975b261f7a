#include "cli/program.h"

int main(int count, char** words) { return voxport::run_program({words, words + count}); }
