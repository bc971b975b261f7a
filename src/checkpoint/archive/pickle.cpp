#include "checkpoint/archive/pickle.h"

#include <algorithm>
#include <bit>

#include "base/error.h"

namespace voxport {
namespace {

using Kind = PickleValue::Kind;

constexpr size_t kMaxSteps = 5 * Pickle::kMaxValues;
// Python itself gives up at a few hundred levels.
constexpr size_t kMaxDepth = 10'000;
constexpr size_t kMaxNameBytes = 500;
constexpr size_t kMaxGlobals = 10'000;

const PickleValue& none() {
  static const PickleValue kNone;
  return kNone;
}

// By the names that Python's pickletools gives them.
// clang-format off
enum class Op : uint8_t {
  mark = '(', stop = '.', pop = '0', pop_mark = '1', dup = '2', none = 'N', global = 'c', reduce = 'R', build = 'b',
  binint = 'J', binint1 = 'K', binint2 = 'M', binfloat = 'G', text_int = 'I', binpersid = 'Q',
  binstring = 'T', short_binstring = 'U', binunicode = 'X', binbytes = 'B', short_binbytes = 'C',
  empty_tuple = ')', tuple = 't', empty_list = ']', list = 'l', append = 'a', appends = 'e',
  empty_dict = '}', dict = 'd', setitem = 's', setitems = 'u',
  binget = 'h', long_binget = 'j', binput = 'q', long_binput = 'r',
  proto = 0x80, newobj = 0x81, tuple1 = 0x85, tuple2 = 0x86, tuple3 = 0x87, newtrue = 0x88, newfalse = 0x89,
  long1 = 0x8A, long4 = 0x8B, short_binunicode = 0x8C, binunicode8 = 0x8D, binbytes8 = 0x8E, empty_set = 0x8F,
  additems = 0x90, frozenset = 0x91, newobj_ex = 0x92, stack_global = 0x93, memoize = 0x94, frame = 0x95,
  bytearray8 = 0x96,
};
// clang-format on

}  // namespace

class Pickle::Machine {
 public:
  explicit Machine(Pickle& pickle) : pickle_(pickle) {}

  void run() {
    for (size_t steps = 0;; ++steps) {
      require(steps < kMaxSteps, "its pickle has more instructions than the limit of {}", kMaxSteps);
      const auto op = static_cast<Op>(read<uint8_t>());
      if (op == Op::stop) break;
      check(scalar(op) || container(op) || object(op) || bookkeeping(op), "an unknown instruction");
    }
    pickle_.root_ = &pop();
    pickle_.size_ = position_;
  }

 private:
  using Values = std::vector<const PickleValue*>;

  // Each of these four returns whether the instruction is one of its kind.
  // clang-format off
  bool scalar(Op op) {
    switch (op) {
      case Op::none: push(Kind::none); break;
      case Op::newtrue: push(Kind::boolean).integer = 1; break;
      case Op::newfalse: push(Kind::boolean); break;
      case Op::binint: push(Kind::integer).integer = read<int32_t>(); break;
      case Op::binint1: push(Kind::integer).integer = read<uint8_t>(); break;
      case Op::binint2: push(Kind::integer).integer = read<uint16_t>(); break;
      case Op::text_int: push(Kind::integer).integer = decimal(); break;
      case Op::long1: push_long(counted<uint8_t>()); break;
      case Op::long4: push_long(counted<uint32_t>()); break;
      case Op::binfloat: push(Kind::number).number = std::bit_cast<double>(__builtin_bswap64(read<uint64_t>())); break;
      case Op::short_binstring: case Op::short_binunicode: push(Kind::text).text = counted<uint8_t>(); break;
      case Op::binstring: case Op::binunicode: push(Kind::text).text = counted<uint32_t>(); break;
      case Op::binunicode8: push(Kind::text).text = counted<uint64_t>(); break;
      case Op::short_binbytes: push(Kind::bytes).text = counted<uint8_t>(); break;
      case Op::binbytes: push(Kind::bytes).text = counted<uint32_t>(); break;
      case Op::binbytes8: case Op::bytearray8: push(Kind::bytes).text = counted<uint64_t>(); break;
      default: return false;
    }
    return true;
  }

  bool container(Op op) {
    switch (op) {
      case Op::empty_tuple: case Op::empty_list: case Op::empty_set: push_all(Kind::list, {}); break;
      case Op::tuple: case Op::list: case Op::frozenset: push_all(Kind::list, pop_to_mark()); break;
      case Op::tuple1: push_all(Kind::list, pop_last(1)); break;
      case Op::tuple2: push_all(Kind::list, pop_last(2)); break;
      case Op::tuple3: push_all(Kind::list, pop_last(3)); break;
      case Op::empty_dict: push_all(Kind::dict, {}); break;
      case Op::dict: push_all(Kind::dict, pop_to_mark()); break;
      case Op::append: extend(Kind::list, pop_last(1)); break;
      case Op::appends: case Op::additems: extend(Kind::list, pop_to_mark()); break;
      case Op::setitem: extend(Kind::dict, pop_last(2)); break;
      case Op::setitems: extend(Kind::dict, pop_to_mark()); break;
      default: return false;
    }
    return true;
  }

  bool object(Op op) {
    switch (op) {
      case Op::global: { const auto module = line(); push_global(module, line()); break; }
      case Op::stack_global: { const Values parts = pop_last(2); push_global(parts[0]->text, parts[1]->text); break; }
      case Op::reduce: case Op::newobj: push_call(pop_last(2)); break;
      case Op::newobj_ex: push_call(pop_last(3)); break;
      case Op::build: { const PickleValue& state = pop(); top().state = &state; break; }
      case Op::binpersid: { const PickleValue& id = pop(); push(Kind::persistent_id).arguments = &id; break; }
      default: return false;
    }
    return true;
  }

  bool bookkeeping(Op op) {
    switch (op) {
      case Op::proto: check(read<uint8_t>() <= 5, "a protocol after 5"); break;
      case Op::frame: read<uint64_t>(); break;
      case Op::mark: push_mark(); break;
      case Op::pop: pop(); break;
      case Op::pop_mark: pop_to_mark(); break;
      case Op::dup: stack_.push_back(&top()); break;
      case Op::binput: remember(read<uint8_t>()); break;
      case Op::long_binput: remember(read<uint32_t>()); break;
      case Op::memoize: remember(memo_.size()); break;
      case Op::binget: recall(read<uint8_t>()); break;
      case Op::long_binget: recall(read<uint32_t>()); break;
      default: return false;
    }
    return true;
  }
  // clang-format on

  void check(bool condition, std::string_view problem) const {
    require(condition, "its pickle has {} before byte {}; the file is corrupt", problem, position_);
  }

  template <class Number>
  Number read() {
    return pickle_.bytes_.read<Number>(std::exchange(position_, position_ + sizeof(Number)));
  }

  std::string_view take(uint64_t count) {
    return pickle_.bytes_.slice(std::exchange(position_, position_ + count), count).view();
  }

  template <class Count>
  std::string_view counted() {
    return take(read<Count>());
  }

  std::string_view line() {
    const size_t length = pickle_.bytes_.view().substr(position_, kMaxNameBytes).find('\n');
    require(length != std::string_view::npos, "its pickle has a name without end; the file is truncated or corrupt");
    return take(length + 1).substr(0, length);
  }

  int64_t decimal() {
    const std::optional<int64_t> number = parse_integer(line());
    check(number.has_value(), "a malformed integer");
    return number.value_or(0);
  }

  PickleValue& push(Kind kind) {
    require(pickle_.values_.size() < kMaxValues, "its pickle has more values than the limit of {}", kMaxValues);
    stack_.push_back(&pickle_.values_.emplace_back(PickleValue{.kind = kind}));
    return *stack_.back();
  }

  // Two's complement. One that does not fit, such as a seed, is kept as bytes.
  void push_long(std::string_view bytes) {
    if (bytes.size() > sizeof(int64_t)) {
      push(Kind::bytes).text = bytes;
      return;
    }
    int64_t number = !bytes.empty() && static_cast<int8_t>(bytes.back()) < 0 ? -1 : 0;
    std::ranges::copy(bytes, reinterpret_cast<char*>(&number));
    push(Kind::integer).integer = number;
  }

  void push_all(Kind kind, const Values& items) {
    push(kind);
    extend(kind, items);
  }

  void push_global(std::string_view module, std::string_view name) {
    check(module.size() + name.size() <= kMaxNameBytes, "an overlong name");
    require(pickle_.globals_.size() < kMaxGlobals, "its pickle names more classes than the limit of {}", kMaxGlobals);
    push(Kind::global).text = *pickle_.globals_.insert(fmt("{}.{}", module, name)).first;
  }

  void push_call(const Values& callee_and_arguments) {
    PickleValue& call = push(Kind::object);
    if (callee_and_arguments[0]->kind == Kind::global) call.text = callee_and_arguments[0]->text;
    call.arguments = callee_and_arguments[1];
  }

  void push_mark() {
    require(marks_.size() < kMaxDepth, "its pickle nests more than {} levels deep", kMaxDepth);
    marks_.push_back(stack_.size());
  }

  void extend(Kind kind, const Values& items) {
    PickleValue& target = top();
    const bool has_keys = kind == Kind::dict;
    const bool accepts = target.kind == Kind::object && (target.items.empty() || target.has_keys == has_keys);
    check((target.kind == kind || accepts) && (!has_keys || items.size() % 2 == 0), "items that fit no container");
    target.has_keys = has_keys;
    target.items.insert(target.items.end(), items.begin(), items.end());
  }

  void need(size_t count) const {
    check(stack_.size() >= (marks_.empty() ? 0 : marks_.back()) + count, "an instruction that lacks its values");
  }

  PickleValue& top() {
    need(1);
    return *stack_.back();
  }

  const PickleValue& pop() {
    const PickleValue& value = top();
    stack_.pop_back();
    return value;
  }

  Values pop_last(size_t count) {
    need(count);
    Values values(stack_.end() - static_cast<ptrdiff_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return values;
  }

  Values pop_to_mark() {
    check(!marks_.empty(), "an end without a start");
    Values values = pop_last(stack_.size() - marks_.back());
    marks_.pop_back();
    return values;
  }

  // Picklers number the memo's entries in order, which bounds an index.
  void remember(size_t index) {
    check(index <= std::min<uint64_t>(position_ + UINT8_MAX, kMaxSteps), "a number out of order");
    if (index >= memo_.size()) memo_.resize(index + 1);
    memo_[index] = &top();
  }

  void recall(size_t index) {
    check(index < memo_.size() && memo_[index] != nullptr, "a reference to nothing");
    stack_.push_back(memo_[index]);
  }

  Pickle& pickle_;
  uint64_t position_ = 0;
  std::vector<PickleValue*> stack_;
  std::vector<size_t> marks_;
  std::vector<PickleValue*> memo_;
};

Pickle::Pickle(Bytes bytes) : bytes_(std::move(bytes)) { Machine(*this).run(); }

const PickleValue& PickleValue::item(size_t index) const { return index < items.size() ? *items[index] : none(); }

const PickleValue& PickleValue::argument(size_t index) const {
  return arguments != nullptr ? arguments->item(index) : none();
}

const PickleValue& PickleValue::operator[](std::string_view key) const {
  for (size_t i = 0; has_keys && i < items.size(); i += 2) {
    if (items[i]->kind == Kind::text && items[i]->text == key) return *items[i + 1];
  }
  return none();
}

const PickleValue& PickleValue::attribute(std::string_view name) const {
  return state != nullptr ? (*state)[name] : none();
}

std::vector<PickleValue::Entry> PickleValue::entries() const {
  std::vector<Entry> result;
  // Python 2 passed an OrderedDict its items as a list of pairs.
  if (kind == Kind::object && text == "collections.OrderedDict") {
    for (const PickleValue* pair : argument(0).items) result.emplace_back(&pair->item(0), &pair->item(1));
  }
  for (size_t i = 0; has_keys && i < items.size(); i += 2) result.emplace_back(items[i], items[i + 1]);
  return result;
}

}  // namespace voxport
