// The ABI, against the numbers of the posted driver, with pointers of either size.
#include <misc/trinity_emul.h>
#include <misc/trinity_emul_checks.h>
#include <misc/trinity_emul_counters.h>
#include <misc/trinity_emul_faults.h>

#include <cstddef>
#include <vector>

#include "tests/support/catch.h"

namespace {

using Numbers = std::vector<size_t>;

constexpr bool kWide = sizeof(void*) == 8;

TEST_CASE("commands have the driver's values", "[abi][policy]") {
  CHECK(Numbers{TRINITY_IOCTL_GET_VERSION, TRINITY_IOCTL_GET_API_LEVEL, TRINITY_IOCTL_GET_STATE,
                TRINITY_IOCTL_GET_TOPS, TRINITY_IOCTL_GET_DSPM, TRINITY_IOCTL_GET_NEXT_REQUEST} ==
        Numbers{0x80048801, 0x80048802, 0x80048803, 0x80048804, 0x80048805, 0x80048806});
  CHECK(Numbers{TRINITY_IOCTL_HWMEM_ALLOC, TRINITY_IOCTL_HWMEM_DEALLOC,
                TRINITY_IOCTL_REGISTER_MODEL, TRINITY_IOCTL_DEREGISTER_MODEL,
                TRINITY_IOCTL_RUN_INPUT, TRINITY_IOCTL_STOP_REQUESTS, TRINITY_IOCTL_STOP_REQUEST} ==
        Numbers{0x40108815, 0x40108816, 0xC0348817, 0x40088818, 0xC0388819, 0x881A, 0x4004881B});
  CHECK(Numbers{TRINITY_IOCTL_STAT_CURRENT_APP, TRINITY_IOCTL_STAT_APPS, TRINITY_IOCTL_STAT_REQS,
                TRINITY_IOCTL_GET_PROFILE_META, TRINITY_IOCTL_GET_PROFILE_BUFF,
                TRINITY_IOCTL_IDU_SET, TRINITY_IOCTL_FPGA_MEMCPY, TRINITY_IOCTL_RUN_INTERNAL_REQ} ==
        Numbers{0x80308833, 0x81E48834, 0x81208835, 0xC0248836, kWide ? 0xC0148837 : 0xC0108837,
                0x40108838, kWide ? 0xC018885B : 0xC014885B, 0x4008885C});
}

TEST_CASE("the emulator's own commands keep their values", "[abi][policy]") {
  CHECK(
      Numbers{TRINITY_IOCTL_EMUL_IDENTITY, TRINITY_IOCTL_EMUL_IMPORT,
              TRINITY_IOCTL_EMUL_PROFILE_PATH, TRINITY_IOCTL_EMUL_CONTROL,
              TRINITY_IOCTL_EMUL_STATUS, TRINITY_IOCTL_EMUL_ACTIVITY, TRINITY_IOCTL_EMUL_SETTING} ==
      Numbers{0x803488C8, 0x400488C9, 0xD00488CA, 0x400488CB, 0x802288CC, 0xA80888CD, 0xD04088CE});
  CHECK(Numbers{TRINITY_IOCTL_EMUL_FAULT_ADD, TRINITY_IOCTL_EMUL_FAULT_LIST,
                TRINITY_IOCTL_EMUL_FAULT_CLEAR} == Numbers{0xC04888CF, 0x920488D0, 0x400488D1});
  CHECK(Numbers{TRINITY_IOCTL_EMUL_COUNTER_INFO, TRINITY_IOCTL_EMUL_COUNTER_SELECT,
                TRINITY_IOCTL_EMUL_COUNTER_STATUS, TRINITY_IOCTL_EMUL_COUNTER_ACTIVE,
                TRINITY_IOCTL_EMUL_COUNTER_READ, TRINITY_IOCTL_EMUL_CYCLE_COUNTER,
                TRINITY_IOCTL_EMUL_TRACE_EVENT} == Numbers{0xC0F488D2, 0x410888D3, 0xC02888D4,
                                                           0xCA1488D5, 0xFD2888D6, 0xC01888D7,
                                                           0x40A088D8});
  CHECK(Numbers{TRINITY_IOCTL_EMUL_MANNER, TRINITY_IOCTL_EMUL_NOTE} ==
        Numbers{0x800388DC, 0x4F3888DD});
  CHECK(Numbers{TRINITY_IOCTL_EMUL_EXACT_ENDINGS, TRINITY_IOCTL_EMUL_CANCEL} ==
        Numbers{0x400488DE, 0x400488DF});
}

#define AT(field) offsetof(T, field)

TEST_CASE("fields are at the driver's offsets", "[abi][policy]") {
  SECTION("hwmem") {
    using T = trinity_ioctl_hwmem;
    CHECK(Numbers{AT(type), AT(size), AT(dbuf_fd)} == Numbers{0, 4, 12});
  }
  SECTION("model") {
    using T = trinity_ioctl_model;
    CHECK(Numbers{AT(id), AT(dbuf_fd), AT(program_offset_addr), AT(program_size), AT(version),
                  AT(metadata_dbuf_fd), AT(metadata_ext_dbuf_fd), AT(metadata_ext_size),
                  AT(num_visa_insts)} == Numbers{0, 8, 12, 20, 28, 32, 36, 40, 48});
  }
  SECTION("input") {
    using T = trinity_ioctl_input;
    CHECK(Numbers{AT(dbuf_fd), AT(model_id), AT(req_id), AT(timeout_ms), AT(priority),
                  AT(num_segments), AT(input_mode), AT(output_mode), AT(hw_input_seg),
                  AT(hw_output_seg), AT(task_handle), AT(task_id),
                  AT(subtask_idx)} == Numbers{0, 4, 12, 16, 24, 28, 32, 36, 40, 44, 48, 48, 52});
  }
  SECTION("stat_app") {
    using T = trinity_ioctl_stat_app;
    CHECK(Numbers{AT(app_id), AT(name), AT(status), AT(num_total_reqs), AT(num_active_reqs),
                  AT(total_alloc_mem), AT(total_freed_mem)} == Numbers{0, 4, 20, 24, 28, 32, 40});
    CHECK(offsetof(trinity_ioctl_stat_apps, stat) == 4);
  }
  SECTION("stat_req") {
    using T = trinity_ioctl_stat_req;
    CHECK(Numbers{AT(req_id), AT(model_id), AT(priority), AT(status), AT(sched_time),
                  AT(infer_time), sizeof(T)} == Numbers{0, 4, 12, 16, 20, 24, 28});
    CHECK(offsetof(trinity_ioctl_stat_reqs, num_reqs) == 4);
    CHECK(offsetof(trinity_ioctl_stat_reqs, stat) == 8);
  }
  SECTION("profile_meta") {
    using T = trinity_ioctl_profile_meta;
    CHECK(Numbers{AT(req_id), AT(total_cycles), AT(total_ops), AT(input_footprint),
                  AT(output_footprint), AT(profile_size)} == Numbers{0, 4, 12, 16, 24, 32});
  }
  SECTION("profile_buff") {
    using T = trinity_ioctl_profile_buff;
    CHECK(Numbers{AT(req_id), AT(profile_pos), AT(profile_size), AT(profile_buf)} ==
          Numbers{0, 4, 8, 12});
  }
  SECTION("op_profile") {
    using T = triv2_op_profile;
    CHECK(Numbers{AT(op_name), AT(cycles), AT(dram_read), AT(dram_write), AT(sram_read),
                  AT(sram_write), AT(start_cycles), AT(end_cycles), AT(opcode), AT(prog_seq),
                  AT(exec_seq),
                  sizeof(T)} == Numbers{0, 128, 136, 144, 152, 160, 168, 176, 184, 188, 196, 256});
  }
  SECTION("idu") {
    using T = trinity_ioctl_idu;
    CHECK(Numbers{AT(dbuf_cp_data), AT(dbuf_cp_code), AT(dbuf_dsp_data), AT(dbuf_dsp_code)} ==
          Numbers{0, 4, 8, 12});
  }
  SECTION("fpga_memcpy") {
    using T = trinity_ioctl_fpga_memcpy;
    CHECK(Numbers{AT(dbuf_fd), AT(dbuf_off), AT(user_addr), AT(user_size)} ==
          Numbers{0, 4, 8, kWide ? 16 : 12});
  }
}

}  // namespace
