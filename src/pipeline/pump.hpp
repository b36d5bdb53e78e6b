#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "formats/format.hpp"
#include "pipeline/block_size.hpp"
#include "pipeline/lane.hpp"

namespace firth::pipeline {

/// Moves a recording from its reader, along the routes, to a writer.
///
/// There are two blocks on each side: while the caller's thread runs the stages on one pair, other
/// threads read the next input and write the last output.
class Pump {
 public:
  /// All of them outlive the pump. Throws OutOfMemory.
  Pump(formats::Reader& reader, formats::Writer& writer, std::span<const Route> routes,
       const BlockSize& size, ThreadPool& pool);

  /// One pass. After each block, and now and then while the writer is slow, `tell` is given the
  /// number of records that are done. If anything throws, the other threads have stopped by the
  /// time that it comes out.
  void run(const std::function<void(std::uint64_t records)>& tell);

 private:
  formats::Reader& reader_;
  formats::Writer& writer_;
  std::size_t block_records_;
  std::array<formats::Block, 2> inputs_;
  std::array<formats::Block, 2> outputs_;
  std::vector<Lane> lanes_;
};

}  // namespace firth::pipeline
