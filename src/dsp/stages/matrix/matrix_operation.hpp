#pragma once

#include <optional>

#include "dsp/stages/frames/frame_stage.hpp"
#include "dsp/stages/matrix/sparse_matrix.hpp"

namespace firth::dsp {

/// Multiplies each frame by a matrix. No input reaches an output that has no weight for it, even if
/// it is not finite, and a row whose only weight is 1 gives its input exactly.
///
/// Unless a `gain` is given, it is the greatest norm of a row, by which rounding errors grow.
[[nodiscard]] FrameOperationPointer make_matrix_operation(SparseMatrix matrix,
                                                          std::optional<double> gain = {});

}  // namespace firth::dsp
