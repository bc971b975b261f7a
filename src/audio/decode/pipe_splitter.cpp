#include "audio/decode/pipe_splitter.h"

#include <algorithm>
#include <array>

#include "base/os/polling.h"

namespace voxport {
namespace {

using Kind = JoinFinder::Section::Kind;

constexpr size_t kBlockBytes = 65'536;
constexpr uint64_t kMaxKeptBytes = 256'000'000;

}  // namespace

PipeBuffer::Reader PipeSplitter::reader() {
  const std::scoped_lock lock(mutex_);
  const auto position = std::make_shared<uint64_t>(0);
  positions_.push_back(position);
  return [self = shared_from_this(), position](std::span<char> into) { return self->read(*position, into); };
}

std::optional<size_t> PipeSplitter::read(uint64_t& position, std::span<char> into) {
  std::unique_lock lock(mutex_);
  const auto at_end = [&] { return position == kept_start_ + kept_.size(); };
  if (at_end()) take_more(lock);
  if (position < kept_start_) {
    fail("its audio tracks lie more than {} apart, which is too far for a pipe; save it to a file first",
         format_bytes(kMaxKeptBytes));
  }
  if (at_end() && file_ended_) return std::nullopt;
  const size_t count = kept_.copy(into.data(), into.size(), position - kept_start_);
  position += count;
  forget_what_was_read();
  return count;
}

void PipeSplitter::take_more(std::unique_lock<std::mutex>& lock) {
  while (!sort_bytes()) {
    // The other readers may have bytes to go on with.
    lock.unlock();
    const bool ready = becomes_readable(pipe_.get());
    lock.lock();
    if (!ready) return;
    std::array<char, kBlockBytes> block;  // NOLINT(*-member-init): it is only written to.
    const std::optional<size_t> count = read_some(pipe_, block);
    unsorted_.append(block.data(), count.value_or(0));
    pipe_ended_ = !count;
    if (count == 0U) return;
  }
}

bool PipeSplitter::sort_bytes() {
  std::string_view rest = unsorted_;
  while (!file_ended_ && !rest.empty()) {
    if (section_.bytes == 0) section_ = finder_.next(rest, pipe_ended_);
    if (section_.kind == Kind::wait) break;
    file_ended_ = section_.kind == Kind::join;
    const size_t count = std::min<uint64_t>(section_.bytes, rest.size());
    if (section_.kind == Kind::content) kept_ += rest.substr(0, count);
    section_.bytes -= count;
    rest.remove_prefix(count);
  }
  const size_t sorted = unsorted_.size() - rest.size();
  unsorted_.erase(0, sorted);
  file_ended_ = file_ended_ || pipe_ended_;
  return file_ended_ || sorted > 0;
}

void PipeSplitter::forget_what_was_read() {
  const uint64_t end = kept_start_ + kept_.size();
  uint64_t needed = end;
  for (const std::weak_ptr<uint64_t>& each : positions_) {
    const std::shared_ptr<uint64_t> position = each.lock();
    if (position && *position >= kept_start_ && end - *position <= kMaxKeptBytes) needed = std::min(needed, *position);
  }
  // Erasing only once half has been read keeps the time linear.
  if (needed - kept_start_ < kept_.size() / 2) return;
  kept_.erase(0, needed - kept_start_);
  kept_start_ = needed;
}

bool PipeSplitter::next_file(const Monitor& monitor) {
  std::unique_lock lock(mutex_);
  while (!file_ended_) {
    monitor.throw_if_cancelled();
    kept_.clear();
    take_more(lock);
  }
  kept_.clear();
  kept_start_ = 0;
  positions_.clear();
  finder_ = JoinFinder();
  section_ = {};
  file_ended_ = unsorted_.empty();
  return !file_ended_;
}

Feeder::Feeder(PipeBuffer::Reader reader)
    : thread_([this, source = std::move(reader)] {
        try {
          feed(source);
        } catch (const std::exception&) {
          failure_ = std::current_exception();
          failed_ = true;
        }
        stop_sending(ends_.first);
      }) {}

Feeder::~Feeder() {
  stopping_ = true;
  stop_sending(ends_.first);
  thread_.join();
}

void Feeder::check() const {
  if (failed_) std::rethrow_exception(failure_);
}

void Feeder::feed(const PipeBuffer::Reader& reader) const {
  std::vector<char> block(kBlockBytes);
  for (std::string_view unsent; !stopping_;) {
    if (unsent.empty()) {
      const std::optional<size_t> count = reader(block);
      if (!count) return;
      unsent = {block.data(), *count};
    } else {
      const std::optional<size_t> sent = send_some(ends_.first, unsent);
      if (!sent) return;
      unsent.remove_prefix(*sent);
    }
  }
}

}  // namespace voxport
