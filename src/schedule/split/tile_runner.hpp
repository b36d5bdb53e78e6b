// Runs tiles of a user's kernel on one device: upload, launch, and hand back the results.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "firth/opencl.hpp"
#include "schedule/dispatcher.hpp"
#include "schedule/split/kernel_call.hpp"

namespace firth::schedule {

class TileRunner {
 public:
  /// Some drivers keep a core busy while they wait, which a CPU device could have used.
  enum class Waiting : std::uint8_t { eager, sleeping };

  TileRunner(Context context, Kernel kernel, Waiting waiting);

  /// The most rows that a tile of `call` should have here: a multiple of its step.
  [[nodiscard]] std::size_t most_rows(const KernelCall& call) const noexcept;

  /// Comes before the first tile of a call. It sends the whole arrays.
  void begin(const KernelCall& call);

  /// Writes all the results of `rows` to the host's arrays or, if it throws, none.
  void run(const KernelCall& call, UnitRange rows);

 private:
  void send_rows(const KernelCall& call, const CallArgument& array, const RawBuffer& buffer,
                 UnitRange rows) const;
  void launch(const KernelCall& call, UnitRange rows) const;
  void hand_back(const KernelCall& call, UnitRange rows) const;
  [[nodiscard]] Range group_for(const KernelCall& call) const noexcept;

  Context context_;
  Kernel kernel_;
  Waiting waiting_;
  std::size_t largest_group_;
  std::vector<RawBuffer> buffers_;  // One for each argument, kept from call to call.
};

}  // namespace firth::schedule
