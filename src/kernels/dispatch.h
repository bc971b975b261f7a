// Which of Highway's targets a kernel runs on. Highway's own choice is a mask for the whole process, which other
// libraries share, and which another thread can read just before AMX is taken out of it. So this keeps its own.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

namespace voxport::kernels {

// Only a kernel that uses AMX may ask the system for it: ONNX Runtime must start before that, see WithoutAmx.
enum class UsesAmx : uint8_t { no, yes };

// Highway's bits for those that were compiled, that this CPU has and that VOXPORT_MAX_ISA allows, the best first.
// Throws if that variable has an unknown value.
std::vector<int64_t> usable_targets(UsesAmx amx = UsesAmx::yes);

// As VOXPORT_MAX_ISA spells it.
std::string_view instruction_set_name(int64_t target);

// For tests: one of those in place of the best, or 0 for the best again.
void force_target(int64_t target);

// Of the target in each of Highway's tables.
size_t target_index(UsesAmx amx);

// `table` is a HWY_DISPATCH_TABLE.
template <class Table>
auto dispatched(const Table& table, UsesAmx amx = UsesAmx::no) {
  // With only one target, that is all that a table has.
  return table[std::size(table) == 1 ? 0 : target_index(amx)];
}

}  // namespace voxport::kernels
