#include "fuzz/mutate.h"

#include <google/protobuf/unknown_field_set.h>

#include <array>
#include <cstring>

namespace voxport::fuzz {
namespace {

using google::protobuf::UnknownField;
using google::protobuf::UnknownFieldSet;

uint64_t changed_number(uint64_t number, std::minstd_rand& random) {
  constexpr std::array<int64_t, 6> kEdges = {-1, 0, INT32_MAX, INT32_MIN, INT64_MAX, int64_t{1} << 32};
  if (random() % 4 == 0) return kEdges.at(random() % kEdges.size());
  return random() % 2 == 0 ? random() % 24 : number + (random() % 5) - 2;
}

// Without a schema: bytes that parse as a message are taken for one. Longer fields are likelier to be chosen.
void mutate_message(std::string& bytes, std::minstd_rand& random, const MutateBytes& mutate_bytes) {
  UnknownFieldSet fields;
  if (!fields.ParseFromString(bytes) || fields.empty() || random() % 50 == 0) return mutate_bytes(bytes);
  std::vector<double> odds;
  for (int i = 0; i < fields.field_count(); ++i) {
    const bool has_bytes = fields.field(i).type() == UnknownField::TYPE_LENGTH_DELIMITED;
    odds.push_back(4.0 + (has_bytes ? static_cast<double>(fields.field(i).length_delimited().size()) : 0));
  }
  const int index = std::discrete_distribution(odds.begin(), odds.end())(random);
  UnknownField& field = *fields.mutable_field(index);
  if (const auto choice = random() % 30; choice == 0) {
    fields.DeleteSubrange(index, 1);
  } else if (choice == 1) {
    fields.AddField(UnknownField(field));
  } else if (field.type() == UnknownField::TYPE_VARINT) {
    field.set_varint(changed_number(field.varint(), random));
  } else if (field.type() == UnknownField::TYPE_LENGTH_DELIMITED) {
    std::string inner(field.length_delimited());
    mutate_message(inner, random, mutate_bytes);
    field.set_length_delimited(inner);
  }
  if (!fields.SerializeToString(&bytes)) bytes.clear();
}

void mutate_safetensors_header(std::string& file, const MutateBytes& mutate_bytes) {
  uint64_t size = 0;
  if (file.size() < sizeof size) return;
  std::memcpy(&size, file.data(), sizeof size);
  std::string header = file.substr(sizeof size, size);
  mutate_bytes(header);
  file.replace(sizeof size, size, header);
  size = header.size();
  std::memcpy(file.data(), &size, sizeof size);
}

void mend_tar_checksums(std::string& file) {
  for (size_t at = 0; at + 512 <= file.size(); at += 512) {
    if (file.compare(at + 257, 5, "ustar") != 0) continue;
    file.replace(at + 148, 8, 8, ' ');
    unsigned sum = 0;
    for (size_t i = 0; i < 512; ++i) sum += static_cast<uint8_t>(file[at + i]);
    file.replace(at + 148, 6, fmt("{:06o}", sum));
  }
}

}  // namespace

void mutate(Files& files, std::minstd_rand& random, const MutateBytes& mutate_bytes) {
  if (files.empty()) return;
  std::vector<double> odds;
  for (const auto& [name, content] : files) odds.push_back(name.ends_with(".mlmodel") ? 10 : 1);
  auto& [name, content] = *std::next(files.begin(), std::discrete_distribution(odds.begin(), odds.end())(random));
  if (name.ends_with(".onnx") || name.ends_with(".mlmodel")) return mutate_message(content, random, mutate_bytes);
  if (name.ends_with(".safetensors") && random() % 4 != 0) return mutate_safetensors_header(content, mutate_bytes);
  mutate_bytes(content);
  if (name.ends_with(".nemo")) mend_tar_checksums(content);
}

}  // namespace voxport::fuzz
