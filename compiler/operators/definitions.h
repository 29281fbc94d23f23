// The operators that the compiler takes. Each file in this folder lists its own.
#pragma once

#include "compiler/operator.h"

namespace trinity::model {

using Definitions = std::span<const Definition>;

// For Definition::most_inputs.
inline constexpr size_t kAnyNumber = SIZE_MAX;

// Where each row and column of an output has an entry in a table, a tiny file could otherwise ask
// for gigabytes of them.
inline constexpr int64_t kMaxTabulatedSide = 65536;

Definitions BinaryDefinitions();
Definitions ConversionDefinitions();
Definitions ConvolutionDefinitions();
Definitions DetectionDefinitions();
Definitions MatrixDefinitions();
Definitions MovementDefinitions();
Definitions NormalizationDefinitions();
Definitions PaddingDefinitions();
Definitions PoolDefinitions();
Definitions RecurrentDefinitions();
Definitions ReductionDefinitions();
Definitions RepetitionDefinitions();
Definitions ResizeDefinitions();
Definitions SelectionDefinitions();
Definitions ShapeDefinitions();
Definitions SliceDefinitions();
Definitions StandardizationDefinitions();
Definitions UnaryDefinitions();
Definitions VariableDefinitions();

inline constexpr std::array kDefinitionGroups{
    BinaryDefinitions,        ConversionDefinitions,      ConvolutionDefinitions,
    DetectionDefinitions,     MatrixDefinitions,          MovementDefinitions,
    NormalizationDefinitions, PaddingDefinitions,         PoolDefinitions,
    RecurrentDefinitions,     ReductionDefinitions,       RepetitionDefinitions,
    ResizeDefinitions,        SelectionDefinitions,       ShapeDefinitions,
    SliceDefinitions,         StandardizationDefinitions, UnaryDefinitions,
    VariableDefinitions,
};

}  // namespace trinity::model
