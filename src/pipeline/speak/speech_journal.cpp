#include "pipeline/speak/speech_journal.h"

#include "audio/encode/encoder.h"
#include "base/hash.h"

namespace voxport {
namespace {

// An entry is a digest of its key and the rest, this header, the unsaid characters, the samples and the words' places.
// The key names the release, so the format needs no version of its own.
struct Header {
  uint16_t ending;
  uint16_t words;
  uint32_t unsaid;
  uint32_t samples;
};
constexpr size_t kDigestBytes = 32;

std::string digest(std::string_view key, std::string_view body) {
  return Hasher().add(key).add(body).finish().substr(0, kDigestBytes);
}

template <class T>
std::string_view bytes_of(std::span<const T> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

}  // namespace

SpeechJournal::SpeechJournal(fs::path file, const Monitor& monitor) : file_(std::move(file)), lock_(file_, monitor) {
  // The process that held the lock may have finished and removed the file.
  while (!fs::exists(file_)) lock_ = FileLock(file_, monitor);
  earlier_ = Bytes::map(file_);
}

SpeechJournal::~SpeechJournal() {
  std::error_code gone;
  if (!file_.empty() && fs::file_size(file_, gone) == 0) fs::remove(file_, gone);
}

std::optional<Speech> SpeechJournal::replay(std::string_view key) {
  if (output_ || earlier_.size() - replayed_ < kDigestBytes + sizeof(Header)) return std::nullopt;
  const uint64_t start = replayed_ + kDigestBytes;
  const auto header = earlier_.read<Header>(start);
  const uint64_t samples_at = sizeof header + (header.unsaid * sizeof(char32_t));
  const uint64_t words_at = samples_at + (header.samples * sizeof(int16_t));
  const uint64_t size = words_at + (header.words * sizeof(SampleSpan));
  if (size > earlier_.size() - start) return std::nullopt;
  const Bytes body = earlier_.slice(start, size).transient();
  if (earlier_.view().substr(replayed_, kDigestBytes) != digest(key, body.view())) return std::nullopt;

  Speech speech{.samples = std::vector<float>(header.samples), .ending = static_cast<Ending>(header.ending)};
  for (size_t i = 0; i < header.unsaid; ++i)
    speech.unsaid += body.read<char32_t>(sizeof header + (i * sizeof(char32_t)));
  for (size_t i = 0; i < header.samples; ++i) {
    speech.samples[i] = static_cast<float>(body.read<int16_t>(samples_at + (i * sizeof(int16_t)))) / 32768;
  }
  for (size_t i = 0; i < header.words; ++i)
    speech.words.push_back(body.read<SampleSpan>(words_at + (i * sizeof(SampleSpan))));
  replayed_ = start + size;
  return speech;
}

void SpeechJournal::add(std::string_view key, const Speech& speech) {
  if (!output_) {
    earlier_ = {};
    fs::resize_file(file_, replayed_);
    output_.emplace(file_, OutputFile::Mode::append);
  }
  const Header header{static_cast<uint16_t>(speech.ending), static_cast<uint16_t>(speech.words.size()),
                      static_cast<uint32_t>(speech.unsaid.size()), static_cast<uint32_t>(speech.samples.size())};
  std::string body(bytes_of<Header>({&header, 1}));
  body.append(bytes_of<char32_t>(speech.unsaid))
      .append(bytes_of<int16_t>(to_pcm16(speech.samples)))
      .append(bytes_of<SampleSpan>(speech.words));
  output_->write(digest(key, body) + body);
}

void SpeechJournal::remove() { fs::remove(std::exchange(file_, {})); }

}  // namespace voxport
