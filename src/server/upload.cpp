#include "server/upload.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "base/text_file.h"

namespace voxport {
namespace {

constexpr int kMaxParts = 1000;
constexpr size_t kMaxFieldBytes = 64'000;  // Of all fields together, with their names.

Descriptor nameless_file() {
  std::string name = fs::temp_directory_path() / "voxport-upload-XXXXXX";
  Descriptor file(mkostemp(name.data(), O_CLOEXEC));
  if (file.get() < 0) fail_with_errno("cannot make a temporary file for the upload");
  unlink(name.c_str());
  return file;
}

class MeasuredSource final : public AudioSource {
 public:
  MeasuredSource(Recording recording, double max_seconds, Monitor& monitor)
      : recording_(std::move(recording)),
        max_seconds_(max_seconds),
        monitor_(monitor),
        source_(recording_.open(monitor)),
        duration_(source_->expected_duration()) {}

  std::span<const float> read() override {
    constexpr double kTrustedSeconds = 60;
    if (!measured_ && seconds(samples_) > duration_ + kTrustedSeconds) measure();
    const std::span<const float> block = source_->read();
    samples_ += block.size();
    return block;
  }

  double expected_duration() const override { return duration_; }

 private:
  static double seconds(size_t samples) { return static_cast<double>(samples) / kRecognizerSampleRate; }

  // Reads on to the end, and then again from the start up to where it was.
  void measure() {
    size_t total = samples_;
    while (const size_t count = source_->read().size()) {
      require(seconds(total += count) <= max_seconds_, "{} is longer than the limit of {} s", recording_.name,
              max_seconds_);
    }
    duration_ = seconds(total);
    measured_ = true;
    source_.reset();
    source_ = recording_.open(monitor_);
    for (size_t skipped = 0; skipped < samples_;) {
      const size_t count = source_->read().size();
      require(count > 0, "cannot read {} a second time", recording_.name);
      skipped += count;
    }
  }

  Recording recording_;
  double max_seconds_;
  Monitor& monitor_;
  std::unique_ptr<AudioSource> source_;
  double duration_;
  size_t samples_ = 0;
  bool measured_ = false;
};

}  // namespace

Upload::Upload(Exchange& exchange, uint64_t max_bytes) {
  int parts = 0;
  size_t field_bytes = 0;
  std::string* value = nullptr;  // Null in the file's part.
  const auto count = [&](size_t bytes) {
    if ((field_bytes += bytes) <= kMaxFieldBytes && parts <= kMaxParts) return;
    throw HttpError(413, "request_too_large",
                    fmt("a form may have {} fields, of {} in all, beside the part named file", kMaxParts,
                        format_bytes(kMaxFieldBytes)));
  };
  const auto begin_part = [&](std::string_view name) {
    ++parts;
    count(name.size());
    value = name == "file" ? nullptr : &fields_[std::string(name.substr(0, name.find('[')))].emplace_back();
    if (value != nullptr) return;
    if (file_.get() >= 0) throw HttpError::invalid("file", "the form has more than one file");
    file_ = nameless_file();
  };
  exchange.read_form(max_bytes, begin_part, [&](std::string_view piece) {
    if (value == nullptr) return append_to_file(piece);
    count(piece.size());
    *value += piece;
  });
  if (file_.get() < 0) throw HttpError(400, "missing_required_parameter", "the form has no part named file", "file");
}

void Upload::append_to_file(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = write(file_.get(), bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) fail_with_errno("cannot keep the upload in a temporary file");
    if (count > 0) bytes.remove_prefix(count);
  }
}

std::vector<std::string> Upload::list(const std::string& name) const {
  std::vector<std::string> values;
  if (const auto found = fields_.find(name); found != fields_.end()) {
    for (const std::string& value : found->second) {
      if (!trim(value).empty()) values.push_back(repair_utf8(trim(value)));
    }
  }
  return values;
}

std::string Upload::field(const std::string& name) const {
  const std::vector<std::string> values = list(name);
  return values.empty() ? "" : values.back();
}

Recording Upload::recording(double max_seconds) const {
  const Recording plain = Recording::from_descriptor("the upload", file_);
  Recording measured = plain;
  measured.open = [plain, max_seconds](Monitor& monitor) {
    return std::make_unique<MeasuredSource>(plain, max_seconds, monitor);
  };
  return measured;
}

}  // namespace voxport
