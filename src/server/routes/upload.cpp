#include "server/routes/upload.h"

#include <algorithm>

#include "base/files/text_file.h"

namespace voxport {
namespace {

constexpr int kMaxParts = 1000;
constexpr size_t kMaxFieldBytes = 64'000;  // Of all fields together, with their names.
// Of the known speakers' recordings, which are fields too. Four of 10 s fit, in stereo WAV at 48 kHz.
constexpr size_t kMaxReferenceBytes = 12'000'000;
// Each costs as much as a recording of its own, and a small file can have a thousand.
constexpr size_t kMaxSeparateRuns = 32;

Descriptor nameless_file() {
  return Descriptor::temporary(fs::temp_directory_path(), "cannot make a temporary file for the upload");
}

std::string field_name(std::string_view part) {
  const size_t bracket = part.find('[');
  const bool in_array = bracket != part.npos && part.find_first_not_of("0123456789]", bracket + 1) == part.npos;
  return repair_utf8(in_array ? part.substr(0, bracket) : part);
}

class MeasuredSource final : public AudioSource {
 public:
  MeasuredSource(Recording recording, double max_seconds, Monitor& monitor)
      : recording_(std::move(recording)),
        max_seconds_(max_seconds),
        monitor_(monitor),
        source_(recording_.open(monitor)),
        duration_(source_->expected_duration()) {}

  std::vector<AudioLabel> separate(std::string_view language) override {
    language_ = language;
    std::vector<AudioLabel> labels = source_->separate(language);
    runs_ = labels.size();
    require(runs_ <= kMaxSeparateRuns, "{} has {} channels and tracks to transcribe separately; the limit is {}",
            recording_.name, runs_, kMaxSeparateRuns);
    duration_ = source_->expected_duration();
    return labels;
  }

  std::span<const float> read() override {
    constexpr double kTrustedSeconds = 60;
    if (!measured_ && seconds(samples_) > duration_ + kTrustedSeconds) measure();
    const std::span<const float> block = source_->read();
    samples_ += block.size();
    return block;
  }

  double expected_duration() const override { return duration_; }
  std::vector<Warning> warnings() const override { return source_->warnings(); }

 private:
  double seconds(size_t samples) const {
    return static_cast<double>(samples) / static_cast<double>(runs_ * kRecognizerSampleRate);
  }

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
    if (language_) source_->separate(*language_);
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
  std::optional<std::string> language_;  // Set once it is separated.
  size_t runs_ = 1;
  size_t samples_ = 0;  // Of all the runs.
  bool measured_ = false;
};

}  // namespace

Upload::Upload(HttpExchange& exchange, uint64_t max_bytes, DiskBudget& disk) : room_(disk) {
  int parts = 0;
  size_t field_bytes = 0;
  size_t reference_bytes = 0;
  bool is_reference = false;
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
    is_reference = field_name(name) == kReferencesField;
    value = name == "file" ? nullptr : &fields_[field_name(name)].emplace_back();
    if (value != nullptr) return;
    if (file_) throw HttpError::invalid("file", "the form has more than one file");
    file_ = nameless_file();
  };
  exchange.read_form(max_bytes, begin_part, [&](std::string_view piece) {
    if (is_reference && (reference_bytes += piece.size()) > kMaxReferenceBytes) {
      throw HttpError(413, "request_too_large",
                      fmt("{} may be {} in all", kReferencesField, format_bytes(kMaxReferenceBytes)), kReferencesField);
    }
    if (value != nullptr) {
      if (!is_reference) count(piece.size());
      *value += piece;
    } else if (room_.grow(piece.size())) {
      append_to_file(piece);
    } else {
      throw_busy(exchange, "other uploads fill the server's room for them");
    }
  });
  if (!file_) throw HttpError(400, "missing_required_parameter", "the form has no part named file", "file");
}

void Upload::append_to_file(std::string_view bytes) const {
  file_.write(bytes, "cannot keep the upload in a temporary file");
}

std::vector<std::string> Upload::list(const std::string& name) {
  read_.insert(name);
  std::vector<std::string> values;
  if (const auto found = fields_.find(name); found != fields_.end()) {
    for (const std::string& value : found->second) {
      if (!trim(value).empty()) values.push_back(repair_utf8(trim(value)));
    }
  }
  return values;
}

std::string Upload::field(const std::string& name) {
  const std::vector<std::string> values = list(name);
  return values.empty() ? "" : values.back();
}

std::vector<std::string> Upload::unread_fields() const {
  std::vector<std::string> names;
  const auto is_given = [](const std::string& value) { return !trim(value).empty(); };
  for (const auto& [name, values] : fields_) {
    if (!read_.contains(name) && std::ranges::any_of(values, is_given)) names.push_back(name);
  }
  return names;
}

Recording Upload::recording(const AudioOptions& audio, double max_seconds) const {
  Recording plain = Recording::from_descriptor("the upload", file_, audio);
  plain.open = [open = plain.open, file = &file_](Monitor& monitor) {
    // Samples without a header are read from where the file stands.
    file->rewind();
    return open(monitor);
  };
  Recording measured = plain;
  measured.open = [plain, max_seconds](Monitor& monitor) {
    return std::make_unique<MeasuredSource>(plain, max_seconds, monitor);
  };
  return measured;
}

}  // namespace voxport
