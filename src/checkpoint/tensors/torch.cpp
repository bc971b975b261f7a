#include "checkpoint/tensors/torch.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "checkpoint/archive/zip.h"
#include "checkpoint/tensors/state_dict.h"
#include "checkpoint/tensors/tensor_layout.h"

namespace voxport {
namespace {

using Kind = PickleValue::Kind;
using Storages = std::map<std::string, Storage, std::less<>>;

constexpr std::string_view kLegacyMagic = "\x6C\xFC\x9C\x46\xF9\x20\x6A\xA8\x50\x19";
constexpr std::string_view kRebuild = "torch._utils._rebuild_";

struct ElementType {
  std::string_view storage;
  std::string_view name;
  size_t size;
  std::optional<DType> dtype;
};

constexpr auto kElementTypes = std::to_array<ElementType>({
    {"FloatStorage", "float32", 4, DType::f32},
    {"HalfStorage", "float16", 2, DType::f16},
    {"BFloat16Storage", "bfloat16", 2, DType::bf16},
    {"DoubleStorage", "float64", 8, DType::f64},
    {"LongStorage", "int64", 8, DType::i64},
    {"IntStorage", "int32", 4, DType::i32},
    {"ShortStorage", "int16", 2, DType::i16},
    {"CharStorage", "int8", 1, DType::i8},
    {"ByteStorage", "uint8", 1, DType::u8},
    {"UntypedStorage", "uint8", 1, DType::u8},
    {"BoolStorage", "bool", 1, DType::boolean},
    {"ComplexFloatStorage", "complex64", 8},
    {"ComplexDoubleStorage", "complex128", 16},
    {"QInt8Storage", "qint8", 1},
    {"QUInt8Storage", "quint8", 1},
    {"QInt32Storage", "qint32", 4},
});

// By the name of a storage class or of a dtype; null if unknown.
const ElementType* element_type(std::string_view global) {
  if (!global.starts_with("torch.")) return nullptr;
  const std::string_view name = global.substr(global.rfind('.') + 1);
  const auto* found =
      std::ranges::find_if(kElementTypes, [&](const auto& type) { return type.storage == name || type.name == name; });
  return found == kElementTypes.end() ? nullptr : found;
}

int64_t integer_in(const PickleValue& value) {
  require(value.kind == Kind::integer, "expected an integer in its pickle; the file is corrupt");
  return value.integer;
}

Sizes sizes_in(const PickleValue& value) {
  const PickleValue& list = value.text == "torch.Size" ? value.argument(0) : value;
  require(list.kind == Kind::list, "expected a shape in its pickle; the file is corrupt");
  require(list.items.size() <= kMaxRank, "it has {} axes, more than the limit of {}", list.items.size(), kMaxRank);
  Sizes sizes;
  for (const PickleValue* item : list.items) sizes.push_back(integer_in(*item));
  return sizes;
}

bool is_dense(std::string_view function) {
  const std::string_view kind = function.substr(kRebuild.size());
  return kind == "tensor" || kind == "tensor_v2" || kind == "tensor_v3";
}

// The arguments are (storage, offset, sizes, strides, requires_grad, hooks), then in version 3 the dtype, and then
// flags. A storage is ("storage", class, key, device, count), and in legacy files then None or a view (key, offset,
// count).
StoredTensor tensor_of(const TensorCall& call, const Storages& storages) {
  const PickleValue& arguments = *call.arguments;
  if (!is_dense(call.function)) {
    const bool has_sizes = call.function.ends_with("qtensor");
    return foreign_tensor(call.function.substr(kRebuild.size()), has_sizes ? sizes_in(arguments.item(2)) : Sizes());
  }
  const PickleValue& id = arguments.item(0);
  const bool names_dtype = call.function.ends_with("v3");
  const PickleValue& type_name = names_dtype ? arguments.item(6) : id.argument(1);
  require(id.kind == Kind::persistent_id && type_name.kind == Kind::global, "it names no storage; the file is corrupt");
  const Sizes sizes = sizes_in(arguments.item(2));
  const ElementType* type = element_type(type_name.text);
  if (type == nullptr || !type->dtype) return foreign_tensor(type != nullptr ? type->name : type_name.text, sizes);
  // PyTorch sets a flag in place of negating the elements.
  if (arguments.item(names_dtype ? 7 : 6).item(0).text == "neg") return foreign_tensor("negated view", sizes);

  TensorLayout layout{*type->dtype, sizes, sizes_in(arguments.item(3)), integer_in(arguments.item(1))};
  if (id.argument(5).kind == Kind::list) {
    require(!__builtin_add_overflow(layout.offset, integer_in(id.argument(5).item(1)), &layout.offset),
            "its offset is out of range; the file is corrupt");
  }
  const auto storage = storages.find(id.argument(2).text);
  require(storage != storages.end(), "its data is not in the file, which is incomplete or corrupt");
  return locate_tensor(layout, storage->second);
}

TorchFile assemble(std::shared_ptr<const Pickle> pickle, const Storages& storages) {
  StoredTensors tensors;
  for (const NamedTensorCall& found : find_state_dict(pickle->root())) {
    tensors[found.name] = with_context("tensor " + found.name, [&] { return tensor_of(found.call, storages); });
  }
  return {std::move(tensors), std::move(pickle)};
}

// The folder of data.pkl, which has any name.
std::string root_of(const ZipEntries& entries) {
  constexpr std::string_view kPickle = "data.pkl";
  for (const auto& [name, entry] : entries) {
    if (name == kPickle || name.ends_with("/data.pkl")) return name.substr(0, name.size() - kPickle.size());
  }
  fail("it is a zip archive, but not one that torch.save wrote; if it holds a model's files, unpack it first");
}

// After the list of keys, each storage is its count of elements and then those.
Storages legacy_storages(const Bytes& file, uint64_t at, const Pickle& object, const PickleValue& keys) {
  std::map<std::string_view, const ElementType*> types;
  for (const PickleValue& value : object.values()) {
    if (value.kind != Kind::persistent_id || value.argument(0).text != "storage") continue;
    require(value.argument(2).text.size() <= 100, "a storage has an overlong key; the file is corrupt");
    types[value.argument(2).text] = element_type(value.argument(1).text);
  }
  Storages storages;
  for (const PickleValue* key : keys.items) {
    const ElementType* type = types[key->text];
    require(type != nullptr, "a storage has no known type; the file is corrupt");
    const auto count = file.read<uint64_t>(at);
    at += sizeof count;
    require(count <= (file.size() - at) / type->size,
            "it ends within a storage of {} elements; the file is truncated: download or copy it again", count);
    storages[std::string(key->text)] = Storage::of(file.slice(at, count * type->size));
    at += count * type->size;
  }
  return storages;
}

std::pair<std::shared_ptr<const Pickle>, Storages> open_torch_zip(const Bytes& file) {
  const ZipEntries entries = index_zip(file);
  const std::string root = root_of(entries);
  require(!entries.contains(root + "constants.pkl"),
          "it is a TorchScript program, which is not supported; use the checkpoint that it was made from");
  const auto order = entries.find(root + "byteorder");
  require(order == entries.end() || order->second.read().view() == "little",
          "its tensors are big-endian, which is not supported; load and save it on a little-endian machine");

  const std::string data = root + "data/";
  Storages storages;
  for (const auto& [name, entry] : entries) {
    if (name.starts_with(data)) storages.emplace(name.substr(data.size()), entry);
  }
  return {std::make_shared<const Pickle>(entries.at(root + "data.pkl").read()), std::move(storages)};
}

}  // namespace

TorchFile read_torch_zip(const Bytes& file) {
  const auto [pickle, storages] = open_torch_zip(file);
  return assemble(pickle, storages);
}

StoredTensor read_torch_tensor(const Bytes& file) {
  const auto [pickle, storages] = open_torch_zip(file);
  const TensorCall call = tensor_call(pickle->root());
  require(!call.function.empty(), "it is PyTorch's file of something else than one tensor");
  return tensor_of(call, storages);
}

bool is_legacy_torch(const Bytes& file) {
  return file.view().starts_with('\x80') && file.view().substr(0, 32).find(kLegacyMagic) != std::string_view::npos;
}

TorchFile read_legacy_torch(const Bytes& file) {
  uint64_t at = 0;
  const auto next = [&] {
    auto pickle = std::make_shared<const Pickle>(file.slice(at, file.size() - at));
    at += pickle->size();
    return pickle;
  };
  next();  // The magic number.
  require(next()->root().integer == 1001, "it has an unknown version of PyTorch's format; the file is corrupt");
  next();  // The writer's system, which does not change the format.
  const auto object = next();
  const auto keys = next();
  return assemble(object, legacy_storages(file, at, *object, keys->root()));
}

bool is_interpreted_global(std::string_view name) {
  return name == "collections.OrderedDict" || name == "torch.Size" || element_type(name) != nullptr ||
         (name.starts_with(kRebuild) && is_dense(name)) || name.starts_with("torch._utils._rebuild_parameter") ||
         name.starts_with("torch._tensor._rebuild_from_type");
}

}  // namespace voxport
