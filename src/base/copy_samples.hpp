#pragma once

#include "base/thread_pool.hpp"
#include "firth/view.hpp"

namespace firth {

/// Copies between views of one type and shape that do not overlap. It is as quick as memcpy where
/// both have the same layout, gaps or not.
void copy_samples(ConstView from, View to, ThreadPool& pool);

}  // namespace firth
