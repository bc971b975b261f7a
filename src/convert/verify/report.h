// A verification for people: as tables of text, and as one page that needs no other file and runs no script.
#pragma once

#include "convert/verify/verification.h"

namespace voxport {

// A heading, then a row for each output of each graph.
Table outputs_table(const VariantResult& variant);
// Names and values, with no heading: how the whole model agrees with fp32, its size and its speed.
Table summary_table(const VariantResult& variant);

std::string html_report(const Verification& verification);

}  // namespace voxport
