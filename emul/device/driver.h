// device.driver: all that sets the two posted drivers apart from each other, and from our own
// lenient one. docs/drivers.md explains each row.
#pragma once

#include <array>

#include "emul/settings.h"

namespace trinity::emul {

struct Driver {
  // Which models a close drops.
  enum class Drops { kOfThatFile, kOfProcessAtLastClose, kOfProcess };

  std::string_view name;
  uint32_t max_devices;

  bool boots_with_firmware;
  bool reset_reloads_firmware;
  bool has_idu_set;
  bool has_stop_request;
  bool has_fpga_memcpy;
  uint64_t contiguous_pool_bytes;

  Drops close_drops;
  bool devices_share_models;
  bool reuses_model_serials;

  bool queues_past_its_slots;
  bool obeys_priority;
  bool hw_mode_repeats;
  bool explains_faulty_programs;
  bool drops_killed_callers;

  bool makes_room_for_records;
  bool devices_share_request_ids;
  bool boots_with_profiles;
  bool gives_footprints;

  // The reason for a failure that the lenient driver would not give.
  std::string Blame(std::string_view cause, std::string_view advice) const {
    return fmt::format("only on a posted driver (device.driver={}): {}; {}", name, cause, advice);
  }
};

constexpr Driver DescribeDriver(trinity_emul_driver kind) {
  using enum Driver::Drops;
  constexpr uint64_t kNoLimit = UINT64_MAX;
  constexpr uint64_t kPool = (6 << 20) - 4096;
  const auto row = [kind]<class T>(T lenient, T v1, T v2) {
    return std::array{lenient, v1, v2}[kind];
  };
  // clang-format off
  return {
      //                               lenient      v1     v2
      .name                      = kDriverNames[kind],
      .max_devices               = row(kMaxDevices, 2U,    kMaxDevices),
      .boots_with_firmware       = row(true,        true,  false),
      .reset_reloads_firmware    = row(false,       true,  false),
      .has_idu_set               = row(true,        false, true),
      .has_stop_request          = row(true,        false, false),
      .has_fpga_memcpy           = row(true,        true,  false),
      .contiguous_pool_bytes     = row(kNoLimit,    kPool, kNoLimit),
      .close_drops               = row(kOfThatFile, kOfProcessAtLastClose, kOfProcess),
      .devices_share_models      = row(false,       true,  false),
      .reuses_model_serials      = row(true,        false, true),
      .queues_past_its_slots     = row(true,        false, false),
      .obeys_priority            = row(true,        false, false),
      .hw_mode_repeats           = row(true,        false, false),
      .explains_faulty_programs  = row(true,        false, false),
      .drops_killed_callers      = row(true,        false, false),
      .makes_room_for_records    = row(true,        false, false),
      .devices_share_request_ids = row(true,        false, false),
      .boots_with_profiles       = row(true,        false, false),
      .gives_footprints          = row(true,        false, false),
  };
  // clang-format on
}

}  // namespace trinity::emul
