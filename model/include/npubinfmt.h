/* The header of a .tvn model file. The names are those that TRIV2 applications use. Most offsets
 * are a reconstruction, which has not been checked against a file from Samsung's compiler. */
#ifndef TRINITY_NPUBINFMT_H_
#define TRINITY_NPUBINFMT_H_

#include <stdint.h>

#include "typedef.h"

#define NPUBIN_META_SIZE 4096

/* "SRNPU" in the top five bytes; the format's version in the lowest. */
#define NPUBIN_MAGICCODE UINT64_C(0x53524E5055000000)
#define CHECK_NPUBIN(magiccode) (((magiccode) & ~UINT64_C(0xFFFFFF)) == NPUBIN_MAGICCODE)
#define NPUBIN_VERSION(magiccode) ((magiccode) & 0xFFU)

/* The extended metadata of older files. A non-zero `extended_metasize` takes precedence. */
#define NPUBIN_META_EXTENDED_SIZE(magiccode) ((((magiccode) >> 8) & 0xFFU) * NPUBIN_META_SIZE)
#define NPUBIN_META_TOTAL_SIZE(magiccode) (NPUBIN_META_SIZE + NPUBIN_META_EXTENDED_SIZE(magiccode))

/* The TOPS rating that a model's tensor layout was made for, or 0. */
#define NPU_VERSION_TOPS_SHIFT 24
#define NPU_VERSION_TOPS(npu_version) (((npu_version) >> NPU_VERSION_TOPS_SHIFT) & 0xFFU)

/* The first 4096 bytes of the file, little-endian. The extended metadata, the program and the
 * weights follow, with no padding. */
typedef struct npubin_meta {
  uint64_t magiccode;
  uint64_t npu_version;
  uint64_t compiler_version;
  char name[128];
  uint64_t model_id; /* unrelated to the id that registration gives */
  uint64_t model_version;
  uint64_t buffer_size; /* versions 1 and 2 */
  uint64_t size;        /* of the whole file */
  uint32_t type;
  uint32_t extended_metasize;
  uint64_t input_offset; /* these four belong to version 1 */
  uint64_t input_size;
  uint64_t output_offset;
  uint64_t output_size;
  uint64_t program_size;
  uint64_t weight_size;

  uint32_t segment_num;
  uint32_t segment_size[MAX_SEGMENTS];
  uint32_t weight_seg_idx;

  uint32_t input_seg_num;
  uint32_t input_seg_idx[MAX_TENSORS];
  uint32_t input_seg_off[MAX_TENSORS];
  uint32_t input_seg_dims[MAX_TENSORS][MAX_RANK]; /* N, H, W, C; unused ones are 1 */
  uint32_t input_seg_emod_y[MAX_TENSORS];
  uint32_t input_seg_emod_z[MAX_TENSORS];
  data_type input_seg_quant_type[MAX_TENSORS];
  int32_t input_seg_quant_z[MAX_TENSORS];
  float input_seg_quant_s[MAX_TENSORS];

  uint32_t output_seg_num;
  uint32_t output_seg_idx[MAX_TENSORS];
  uint32_t output_seg_off[MAX_TENSORS];
  uint32_t output_seg_dims[MAX_TENSORS][MAX_RANK];
  uint32_t output_seg_emod_y[MAX_TENSORS];
  uint32_t output_seg_emod_z[MAX_TENSORS];
  data_type output_seg_quant_type[MAX_TENSORS];
  int32_t output_seg_quant_z[MAX_TENSORS];
  float output_seg_quant_s[MAX_TENSORS];

  data_layout input_seg_layout[MAX_TENSORS]; /* DATA_LAYOUT_NONE stands for TRIV2 */
  data_layout output_seg_layout[MAX_TENSORS];

  char reserved[1280];
} npubin_meta;

#endif /* TRINITY_NPUBINFMT_H_ */
