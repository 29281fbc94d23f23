/*
 * The names of a model's tensors, and its state: an addition to libnpu-engine that Samsung's
 * library lacks. docs/library.md is its manual. The conventions are those of libnpuhost.h.
 */
#ifndef NPU_ENGINE_NPU_MODELS_H
#define NPU_ENGINE_NPU_MODELS_H

#include <stddef.h>

#include "libnpuhost.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/*
 * These copy the name that the source model gave the tensor, and return its length without the
 * final NUL. With a `size` of 0 they only return the length. They give -ERANGE if the name does not
 * fit, and -ENODATA if the model's file has no names.
 */
int getNPUmodel_inputTensorName(npudev_h dev, uint32_t model_id, uint32_t index, char* name,
                                size_t size);
int getNPUmodel_outputTensorName(npudev_h dev, uint32_t model_id, uint32_t index, char* name,
                                 size_t size);

/* Waits for the runs that have been submitted, then gives the model's state a fresh start. */
int resetNPUmodel_state(npudev_h dev, uint32_t model_id);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif /* NPU_ENGINE_NPU_MODELS_H */
