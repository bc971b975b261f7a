// Finds where a file ends when another may follow it, as after `cat`. It steps over whatever the file's own structure
// accounts for, such as attachments and tags, and searches the rest for the first bytes of a known format.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace voxport {

class JoinFinder {
 public:
  struct Section {
    enum class Kind : uint8_t {
      content,   // So many bytes belong to the file.
      metadata,  // So many do too, but would be taken for sound by a decoder that reads to the end.
      join,      // The next file starts here.
      wait,      // More bytes are needed to tell.
    };

    Kind kind;
    uint64_t bytes = 0;  // May be more than were shown, or than there are.
  };

  // `size` counts all the bytes from the file's start on; it is unknown for a pipe.
  explicit JoinFinder(std::optional<uint64_t> size = std::nullopt) : left_(size) {}

  // `bytes` follow those of the sections so far, and are not empty. With `last`, there are no others.
  Section next(std::string_view bytes, bool last);

  bool is_wav() const { return wav_; }
  // Whether a WAV file has more samples than its header counts.
  bool stale() const { return stale_; }

 private:
  using State = Section (JoinFinder::*)(std::string_view bytes);

  Section start(std::string_view bytes);
  Section wav_chunk(std::string_view bytes);
  Section wav_samples(std::string_view bytes);
  Section wav_end(std::string_view bytes);
  Section trailer(std::string_view bytes);
  Section flac_block(std::string_view bytes);
  Section ogg_page(std::string_view bytes);
  Section iso_box(std::string_view bytes);
  Section ebml_element(std::string_view bytes);
  Section search(std::string_view bytes);
  Section after_tag(std::string_view bytes);

  Section go_to(State state, std::string_view bytes);
  // Steps over `count` bytes, unless the file is too short for them: one that was cut off is searched.
  Section skip(uint64_t count, State then);
  bool lacks(std::string_view bytes, size_t count) const { return bytes.size() < count && !last_; }

  State state_ = &JoinFinder::start;
  std::optional<uint64_t> left_;
  bool last_ = false;
  Section::Kind searched_ = Section::Kind::content;
  bool may_have_tags_ = true;  // Between its frames or after them.
  uint8_t frame_kind_ = 0;     // Of a bare MP3 or AAC stream.
  bool wav_ = false;
  bool stale_ = false;
  uint64_t wav_bytes_ = 0;  // Of samples, by the header.
  uint64_t wav_bytes_seen_ = 0;
  bool padded_ = false;
};

// The length of the ID3v2 tag that `bytes` start with, or 0.
uint64_t id3_tag_bytes(std::string_view bytes);
bool starts_with_mp3_frame(std::string_view bytes);
bool starts_with_wav(std::string_view bytes);

}  // namespace voxport
