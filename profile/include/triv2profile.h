/*
 * The .rec profile file. The T2PF_ names are those that Samsung's userland reads from its
 * simulator. The widths and values are this project's own, so Samsung's tools cannot read it.
 *
 * A file is, with little-endian integers and no padding:
 *   one T2PF_HEAD;
 *   the records, each a T2PF_DUMP_NNA, T2PF_DUMP_DSP or T2PF_DUMP_DMA according to its block;
 *   sections, each a triv2prof_section and its contents;
 *   the CRC-32 (as in zlib) of all that comes before, as a uint32_t.
 *
 * These structs never change. A new need gets a new section, and readers skip the sections that
 * they do not know. The version changes only if older readers would misread the file.
 */
#ifndef TRINITY_TRIV2PROFILE_H
#define TRINITY_TRIV2PROFILE_H

#include <stdint.h>

#define TRIV2PROF_SIGNATURE "TRV2PROF"
#define TRIV2PROF_FMT_VER 1
#define TRIV2PROF_NAME_MAX 32

enum {
  TRIV2PROF_BLOCKID_NNA = 1,
  TRIV2PROF_BLOCKID_NNA_DMA_IN,
  TRIV2PROF_BLOCKID_NNA_DMA_OUT,
  TRIV2PROF_BLOCKID_DSP,
  TRIV2PROF_BLOCKID_DSP_DMA_IN,
  TRIV2PROF_BLOCKID_DSP_DMA_OUT
};

enum {
  TRIV2PROF_SECTION_REQUEST = 1,  /* one triv2prof_request */
  TRIV2PROF_SECTION_MACHINE,      /* one triv2prof_machine; absent if not known */
  TRIV2PROF_SECTION_DETAILS,      /* a triv2prof_detail for each record */
  TRIV2PROF_SECTION_INSTRUCTIONS, /* a triv2prof_instruction for each instruction */
  TRIV2PROF_SECTION_LAYERS,       /* for each layer, a uint32_t length and that much of name */
  TRIV2PROF_SECTION_PLAN_MEMORY,  /* a uint32_t of 1; absent if no tensor stayed on the chip */
  TRIV2PROF_SECTION_PEAKS,        /* one triv2prof_peaks; absent if not known */
  TRIV2PROF_SECTION_ADVICE        /* one triv2prof_advice; there is a section for each item */
};

#pragma pack(push, 1)

struct triv2prof_engine {
  uint32_t num_of_dump;
};

struct triv2prof_dma {
  uint32_t num_of_dump;
  uint64_t access_footprint_byte; /* the DRAM side of its records */
};

typedef struct {
  char signature[8];   /* TRIV2PROF_SIGNATURE, with no NUL */
  uint32_t fmt_vesion; /* spelt as Samsung spells it */
  int64_t total_cycles;
  struct triv2prof_engine nna;
  struct triv2prof_dma nna_dma_in;
  struct triv2prof_dma nna_dma_out;
  struct triv2prof_engine dsp;
  struct triv2prof_dma dsp_dma_in;
  struct triv2prof_dma dsp_dma_out;
} T2PF_HEAD;

typedef struct {
  uint32_t block_id;
  int64_t cycle_start;
  int64_t cycle_end;
} T2PF_DUMP;

typedef struct {
  T2PF_DUMP dump;
  char op_name[TRIV2PROF_NAME_MAX];
} T2PF_DUMP_NNA, T2PF_DUMP_DSP;

/* The timing model places nothing in memory: a span starts at 0, and only its length counts. */
typedef struct {
  T2PF_DUMP dump;
  uint64_t src_addr_start;
  uint64_t src_addr_end;
  uint64_t dest_addr_start;
  uint64_t dest_addr_end;
} T2PF_DUMP_DMA;

struct triv2prof_section {
  uint32_t kind;
  uint32_t size; /* bytes of contents */
};

struct triv2prof_request {
  uint32_t device;
  int32_t req_id;
};

/* docs/timing.md describes each figure. */
struct triv2prof_machine {
  char name[32];
  uint32_t clock_mhz;
  uint32_t mac_rows;
  uint32_t mac_columns;
  uint32_t dsp_lanes;
  uint32_t sram_bytes;
  uint32_t dspm_bytes;
  uint32_t dram_bytes_per_cycle;
  uint32_t dma_latency_cycles;
  uint32_t setup_cycles;
};

struct triv2prof_detail {
  uint32_t instruction;
  uint64_t macs;
};

struct triv2prof_instruction {
  char name[TRIV2PROF_NAME_MAX];
  uint32_t opcode;
  uint32_t layer; /* UINT32_MAX for none */
  uint32_t tiles;
  uint32_t output_shape[4];
};

struct triv2prof_peaks {
  uint64_t sram_bytes;
  uint64_t dspm_bytes;
  uint64_t dram_bytes;
};

/* This is followed by a uint32_t index for each instruction, and then by the message. */
struct triv2prof_advice {
  uint64_t cycles_saved;
  uint32_t num_instructions;
  uint32_t message_bytes;
};

#pragma pack(pop)

#endif /* TRINITY_TRIV2PROFILE_H */
