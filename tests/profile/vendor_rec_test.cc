// Linked with a reader that was built for the header in vendor/.
#include "profile/rec_file.h"
#include "tests/profile/sample.h"
#include "tests/profile/vendor/triv2profile.h"
#include "tests/support/catch.h"

namespace trinity::test {
namespace {

Bytes VendorFile(int version = TRIV2PROF_FMT_VER) {
  const struct [[gnu::packed]] {
    T2PF_HEAD head;
    T2PF_DUMP_DMA load{{40, 0, TRIV2PROF_BLOCKID_NNA_DMA_IN}, 128, 64, 5100, 5000};
    T2PF_DUMP_NNA convolution{{70, 40, TRIV2PROF_BLOCKID_NNA}, {}, "CONV_I8"};
    T2PF_DUMP_DSP softmax{{80, 70, TRIV2PROF_BLOCKID_DSP}, "SOFTMAX_I8"};
    T2PF_DUMP_DMA store{{90, 80, TRIV2PROF_BLOCKID_DSP_DMA_OUT}, 9010, 9000, 16, 0};
  } file{{.dsp = {0, 1},
          .dsp_dma_out = {12, 1},
          .nna = {0, 1},
          .nna_dma_in = {96, 1},
          .total_cycles = 95,
          .fmt_vesion = version}};
  return {BytesOf(file).begin(), BytesOf(file).end()};
}

TEST_CASE("a file in the vendor's layout is read") {
  const profile::Profile profile = Must(profile::DecodeRec(VendorFile()));
  CHECK(profile.total_cycles == 95);
  CHECK(profile.InputFootprint() == 96);
  CHECK(profile.OutputFootprint() == 12);
  std::string listing;
  for (const triv2_op_profile& op : ToOpProfiles(profile)) {
    listing += fmt::format("{} {} dram {}/{} sram {}/{}\n", op.op_name, +op.cycles, +op.dram_read,
                           +op.dram_write, +op.sram_read, +op.sram_write);
  }
  CHECK(listing ==
        "ADMA_IN 40 dram 100/0 sram 0/64\n"
        "CONV_I8 30 dram 0/0 sram 0/0\n"
        "SOFTMAX_I8 10 dram 0/0 sram 0/0\n"
        "PDMA_OUT 10 dram 0/10 sram 16/0\n");
  CHECK(Must(profile::DecodeRec(EncodeRec(profile))) == profile);
}

TEST_CASE("our own files still open") {
  CHECK(Must(profile::DecodeRec(EncodeRec(SampleProfile()))) == SampleProfile());
}

TEST_CASE("a vendor's file that is cut short or of another version is refused") {
  const Bytes file = VendorFile();
  CHECK_THAT(MustFail(profile::DecodeRec(ByteView(file).first(file.size() - 1))).reason,
             Mentions("cut short"));
  CHECK_THAT(MustFail(profile::DecodeRec(VendorFile(4))).reason, Mentions("format version is 4"));
}

}  // namespace
}  // namespace trinity::test
