// What a buffer's own bytes and pages tell of its use. This needs no help from the application.
//
// A buffer's margin is what rounding to pages adds to the size that was asked for. It is filled
// with a pattern, so that zeros written there show too. But writing the pattern makes the last page
// exist, and a page that does not exist is what shows that nothing has written it. So a buffer of
// one page gets the pattern only at its first run.
#pragma once

#include "emul/device/checks/ledger.h"

namespace trinity::emul {

// For a buffer that has just been made, and for one that a run is about to use.
void MarkMarginOfNew(BufferStory& story, int memfd);
void MarkMargin(BufferStory& story, int memfd);

// For a buffer that is known to be short, whose margin is therefore in use. Its zeros come back.
void GiveUpMargin(BufferStory& story, int memfd);

// An overrun, the first time that the margin is seen to have changed. It lacks who and where.
std::optional<Finding> FindOverrun(BufferStory& story, int memfd);

// Whether it is certain that nothing has written to any of the region.
bool IsUnwritten(const BufferStory& story, const Region& region);

}  // namespace trinity::emul
