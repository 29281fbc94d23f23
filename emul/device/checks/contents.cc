#include "emul/device/checks/contents.h"

#include <unistd.h>

#include <algorithm>

namespace trinity::emul {
namespace {

constexpr std::byte kMarginPattern{0xA5};

uint64_t MarginSize(const BufferStory& story) {
  return RoundUp(story.bytes_asked, kPageBytes) - story.bytes_asked;
}

// Empty if they cannot be read. Unlike a mapping, reading a file makes no page exist.
Bytes ReadPart(int memfd, uint64_t offset, uint64_t size) {
  Bytes bytes(size);
  return ReadAt(memfd, offset, bytes) ? bytes : Bytes();
}

bool AreAll(ByteView bytes, std::byte value) {
  return std::ranges::all_of(bytes, [&](std::byte each) { return each == value; });
}

// Leaves a margin that has been written to as it is, for FindOverrun.
bool Refill(const BufferStory& story, int memfd, std::byte from, std::byte to) {
  const uint64_t size = MarginSize(story);
  return size > 0 && AreAll(ReadPart(memfd, story.bytes_asked, size), from) &&
         WriteAt(memfd, story.bytes_asked, Bytes(size, to));
}

// The application shares the file's position, so that is put back.
bool HasNoPages(int memfd, uint64_t begin, uint64_t end) {
  const off_t position = lseek(memfd, 0, SEEK_CUR);
  const off_t data = lseek(memfd, static_cast<off_t>(begin), SEEK_DATA);
  const bool has_none = data < 0 ? errno == ENXIO : std::cmp_greater_equal(data, end);
  lseek(memfd, position, SEEK_SET);
  return has_none;
}

}  // namespace

void MarkMarginOfNew(BufferStory& story, int memfd) {
  if (story.bytes_asked > kPageBytes) MarkMargin(story, memfd);
}

void MarkMargin(BufferStory& story, int memfd) {
  if (story.margin == Margin::kZeros && Refill(story, memfd, std::byte{0}, kMarginPattern)) {
    story.margin = Margin::kPattern;
  }
}

void GiveUpMargin(BufferStory& story, int memfd) {
  if (story.margin == Margin::kPattern) Refill(story, memfd, kMarginPattern, std::byte{0});
  story.margin = Margin::kUnwatched;
}

std::optional<Finding> FindOverrun(BufferStory& story, int memfd) {
  if (story.margin == Margin::kUnwatched) return std::nullopt;
  const std::byte fill = story.margin == Margin::kPattern ? kMarginPattern : std::byte{0};
  Bytes margin = ReadPart(memfd, story.bytes_asked, MarginSize(story));
  if (AreAll(margin, fill)) return std::nullopt;
  while (margin.back() == fill) margin.pop_back();
  story.margin = Margin::kUnwatched;
  return Finding{
      .kind = TRINITY_EMUL_OVERRUN,
      .subject = std::to_string(story.bytes_asked),
      .message = fmt::format("Before this call, something wrote {} past the {} bytes that were "
                             "asked for buffer {}.",
                             Counted(margin.size(), "byte"), story.bytes_asked, story.id),
      .history = story.History(),
      .advice =
          "allocate all that you write. Only rounding to pages hides this. "
          "With libnpu-engine, AddressSanitizer and valgrind show the write itself."};
}

bool IsUnwritten(const BufferStory& story, const Region& region) {
  if (story.has_been_used) return false;
  const int memfd = region.buffer->fd.get();
  const uint64_t end = region.offset + region.size;
  // The page with the pattern exists whoever has written to it, so there only values can tell.
  const uint64_t marked_page = story.margin == Margin::kZeros
                                   ? end
                                   : std::min(end, story.bytes_asked / kPageBytes * kPageBytes);
  return region.offset < marked_page && HasNoPages(memfd, region.offset, marked_page) &&
         AreAll(ReadPart(memfd, marked_page, std::min(end - marked_page, kPageBytes)),
                std::byte{0});
}

}  // namespace trinity::emul
