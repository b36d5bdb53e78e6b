#include "ml/opencl/opencl_backend.hpp"

#include <algorithm>
#include <bit>
#include <chrono>
#include <thread>
#include <utility>

#include "base/arithmetic.hpp"
#include "ml/opencl/arguments.hpp"
#include "ml/opencl/kernels.hpp"
#include "schedule/opencl_executor.hpp"

namespace firth::ml::opencl {
namespace {

// An operand that the primitive does not have is an empty buffer.
using Buffers = std::array<Buffer<float>, operand::count>;

// Whether there are enough taps to repay copying a row to local memory, and the row keeps most of
// a group's items busy.
bool suits_rows(const WindowAxis& x, std::size_t group_width) {
  constexpr std::size_t least_taps = 8;
  return x.stride == 1 && x.dilation == 1 && x.taps >= least_taps && 2 * x.output > group_width;
}

ProductShape shape_of(const ProblemArgument& problem) {
  return {problem.layers, problem.rows, problem.columns, problem.depth};
}

class OpenClBackend final : public Backend {
 public:
  OpenClBackend(std::shared_ptr<schedule::Executor> executor, const Tuning& tuning)
      : Backend(executor->opencl()->info().global_memory / 4 / sizeof(float)),
        executor_(std::static_pointer_cast<schedule::OpenClExecutor>(std::move(executor))),
        queue_(executor_->queue()),
        tuning_(tuning),
        kernels_(executor_->programs(), tuning_) {}

  [[nodiscard]] std::string name() const override { return executor_->name(); }

  [[nodiscard]] StoragePointer upload(std::span<const float> values) override {
    StoragePointer storage = allocate(values.size());
    const Buffer<float>& to = storage->allocation.buffer;
    if (values.size() == 1) {
      queue_.fill(to, 0, 1, values.front());
    } else if (values.size() >= tuning_.least_staged_values) {
      transfer([&](schedule::Staging& staging) {
        staging.upload(planar(values, 1), to.as<std::byte>(), schedule::Traffic::in_line);
      });
    } else if (!values.empty()) {
      queue_.write(to, 0, values);
    }
    return storage;
  }

  void download(const Storage& from, std::span<float> to) override {
    if (to.size() >= tuning_.least_staged_values) {
      transfer([&](schedule::Staging& staging) {
        staging.download(from.allocation.buffer.as<std::byte>(), planar(to, 1),
                         schedule::Traffic::in_line);
      });
    } else if (!to.empty()) {
      queue_.read(from.allocation.buffer, 0, to);
    }
  }

  void run(const Primitive& primitive, const Operands& operands, Storage& out) override {
    Buffers in;
    for (std::size_t i = 0; i < in.size(); ++i) {
      if (operands[i] != nullptr) in[i] = operands[i]->allocation.buffer;
    }
    const std::scoped_lock lock(mutex_);
    std::visit([&](const auto& each) { enqueue(each, in, out.allocation.buffer); }, primitive);
  }

  // A wait that can be cancelled sleeps for a small part of the time that it has taken so far.
  void finish() override {
    using Clock = std::chrono::steady_clock;
    constexpr Clock::duration longest_sleep = std::chrono::milliseconds(20);
    constexpr Clock::duration shortest_sleep = std::chrono::microseconds(200);
    if (!cancellation_check()) {
      queue_.finish();
      return;
    }
    const Clock::time_point start = Clock::now();
    for (const Event all = queue_.barrier(); !all.done(); std::this_thread::yield()) {
      cancellation_check()();
      const Clock::duration sleep = std::min((Clock::now() - start) / 100, longest_sleep);
      if (sleep >= shortest_sleep) std::this_thread::sleep_for(sleep);
    }
  }

  [[nodiscard]] const Queue* queue() const noexcept override { return &queue_; }

 private:
  [[nodiscard]] Allocation make_allocation(std::size_t capacity) override {
    return {.buffer = executor_->context().allocate<float>(capacity), .capacity = capacity};
  }

  // The caller's memory is no longer in use when this returns or throws.
  template <class Start>
  void transfer(const Start& start) {
    const std::scoped_lock lock(mutex_);
    try {
      start(executor_->staging());
      executor_->staging().finish();
    } catch (...) {
      executor_->staging().abandon();
      throw;
    }
  }

  [[nodiscard]] static Launch in_groups(std::size_t groups, std::size_t group) {
    return {.global = groups * group, .group = group};
  }

  [[nodiscard]] Launch for_items(std::size_t items) const {
    return in_groups(divide_up(items, tuning_.group), tuning_.group);
  }

  void enqueue(const Map& map, const Buffers& in, const Buffer<float>& out) {
    constexpr std::size_t narrowest_tile = 8;  // Of a narrower one, most items would be idle.
    const std::size_t width = map.sizes[map.rank - 1];
    const std::size_t axis = map.transposed_axis();
    ViewsArgument views(map);
    if (axis < map.rank && std::min(width, map.sizes[axis]) >= narrowest_tile) {
      std::swap(views.sizes[1], views.sizes[map.rank - 1 - axis]);
      std::swap(views.strides[1], views.strides[map.rank - 1 - axis]);
      const std::size_t tiles = map.positions() / width / map.sizes[axis] *
                                divide_up(width, tuning_.side) *
                                divide_up(map.sizes[axis], tuning_.side);
      kernels_.map("transpose")(queue_, in_groups(tiles, tuning_.group), views, in[0], out);
      return;
    }
    const std::size_t items = map.positions() / width * divide_up(width, 4);
    const bool is_simple =
        map.combination != Combination::power && map.activation.kind <= Activation::Kind::relu;
    kernels_.map(is_simple ? "simple_map" : "map")(
        queue_, for_items(items), views, as_uint(items), as_int(map.combination),
        ActivationArgument(map.activation), in[0], in[1], in[2], out);
  }

  void enqueue(const Gather& gather, const Buffers& in, const Buffer<float>& out) {
    const std::size_t outputs = gather.shape.outer * gather.indices * gather.shape.inner;
    kernels_.map("gather")(queue_, for_items(outputs), as_uint(outputs),
                           as_uint(gather.shape.length), as_uint(gather.shape.inner),
                           as_uint(gather.indices), in[0], in[1], in[2], out);
  }

  // `result` is the output as some × channels × inner.
  void enqueue_tiles(ProductVariant variant, ProblemArgument problem, const AxisSplit& result,
                     const Buffers& in, const Buffer<float>& out) {
    const WorkSplit split = tuning_.divide(shape_of(problem));
    variant.is_large = split.is_large;
    const Tiling& tiling = split.is_large ? tuning_.large : tuning_.small;
    const std::size_t outputs = result.outer * result.length * result.inner;
    const std::size_t split_stride = round_up(outputs, 4);
    const auto multiply = [&](const Buffers& epilogue, const Buffer<float>& to) {
      kernels_.product(variant)(
          queue_, in_groups(split.groups, tiling.group()), problem, as_uint(split.split_depth),
          as_uint(split_stride), in[variant.is_convolution ? operand::weights : operand::input],
          in[variant.is_convolution ? operand::input : operand::weights], epilogue[operand::scale],
          epilogue[operand::bias], epilogue[operand::residual], to);
    };
    if (split.splits == 1) {
      multiply(in, out);
      return;
    }
    const StoragePointer parts = allocate(split.splits * split_stride);
    const ActivationArgument activation = std::exchange(problem.activation, ActivationArgument({}));
    multiply({}, parts->allocation.buffer);
    kernels_.reduction("add_splits")(
        queue_, for_items(split_stride / 4), activation, as_uint(outputs), as_uint(result.length),
        as_uint(result.inner), as_uint(split.splits), as_uint(split_stride),
        parts->allocation.buffer, in[operand::scale], in[operand::bias], in[operand::residual],
        out);
  }

  void enqueue(const Product& product, const Buffers& in, const Buffer<float>& out) {
    enqueue_tiles({.is_aligned = product.depth % 4 == 0 && product.columns % 4 == 0},
                  ProblemArgument(product), {product.stack * product.rows, product.columns, 1}, in,
                  out);
  }

  void enqueue(const Convolution& convolution, const Buffers& in, const Buffer<float>& out) {
    const ProblemArgument problem(convolution);
    if (convolution.outputs > tuning_.thin_channels) {
      const std::size_t channels = convolution.groups * convolution.outputs;
      enqueue_tiles({.is_convolution = true, .is_aligned = convolution.depth() % 4 == 0}, problem,
                    {convolution.images, channels, convolution.pixels()}, in, out);
      return;
    }
    // With 2 channels the kernels are bound by loads, so a variant for 1 would be no quicker.
    const std::size_t channels = convolution.outputs <= 2 ? 2 : 8;
    const std::size_t width = 4 * tuning_.thin_group;
    const bool by_rows = suits_rows(convolution.x, width);
    ProductShape sums = shape_of(problem);
    if (by_rows) {
      sums.layers *= convolution.images * convolution.y.output;
      sums.columns = convolution.x.output;
    }
    const Kernel& kernel =
        by_rows ? kernels_.row_convolution(channels) : kernels_.thin_convolution(channels);
    kernel(queue_, in_groups(sums.tiles(channels, width), tuning_.thin_group), problem,
           in[operand::weights], in[operand::input], in[operand::scale], in[operand::bias],
           in[operand::residual], out);
  }

  // The work-items that share one result: enough to take a few values each, up to `most`.
  [[nodiscard]] static std::size_t items_per_result(std::size_t length, std::size_t most) {
    constexpr std::size_t least_values_each = 4;
    return std::min(std::bit_ceil(divide_up(length, least_values_each)), most);
  }

  void enqueue(const Reduce& reduce, const Buffers& in, const Buffer<float>& out) {
    constexpr std::size_t values_in_a_line =
        32;  // That many results side by side read whole lines.
    const auto [outer, whole_length, inner] = reduce.shape;
    const std::size_t side_by_side =
        std::min({std::bit_ceil(inner), values_in_a_line, tuning_.group});
    StoragePointer partial;
    for (std::size_t length = whole_length;;) {
      const std::size_t items_each = items_per_result(length, tuning_.group / side_by_side);
      const std::size_t parts = divide_up(length, items_each * serial_sum);
      const std::size_t outputs = outer * parts * inner;
      const StoragePointer next = parts > 1 ? allocate(outputs) : nullptr;
      const bool divides = parts == 1 && reduce.reduction == Reduction::mean;
      kernels_.reduction("reduce")(
          queue_, for_items(outputs * items_each), as_int(reduce.reduction), as_uint(outputs),
          as_uint(length), as_uint(inner), as_uint(items_each),
          divides ? static_cast<float>(whole_length) : 1.0F,
          partial ? partial->allocation.buffer : in[0], next ? next->allocation.buffer : out);
      if (parts == 1) return;
      partial = next;
      length = parts;
    }
  }

  void enqueue(const Normalization& normalization, const Buffers& in, const Buffer<float>& out) {
    const std::size_t items_each = items_per_result(normalization.length, tuning_.group);
    kernels_.reduction("normalize_rows")(queue_, for_items(normalization.rows * items_each),
                                         as_int(normalization.kind), as_uint(normalization.rows),
                                         as_uint(normalization.length), as_uint(items_each),
                                         normalization.epsilon, in[0], out);
  }

  void enqueue(const Pooling& pooling, const Buffers& in, const Buffer<float>& out) {
    const WindowAxis& y = pooling.y;
    const WindowAxis& x = pooling.x;
    const std::size_t outputs = pooling.planes * y.output * x.output;
    kernels_.reduction("pool")(queue_, for_items(outputs), as_int(pooling.kind), as_uint(outputs),
                               WindowAxisArgument(y), WindowAxisArgument(x),
                               as_int(y.input + y.pad_after), as_int(x.input + x.pad_after), in[0],
                               out);
  }

  std::shared_ptr<schedule::OpenClExecutor> executor_;
  Queue queue_;
  Tuning tuning_;
  std::mutex mutex_;  // Guards the executor's staging, and the kernels.
  KernelTable kernels_;
};

}  // namespace

std::shared_ptr<Backend> make_backend(std::shared_ptr<schedule::Executor> executor) {
  const Tuning tuning = Tuning::of(executor->opencl()->info());
  return make_backend(std::move(executor), tuning);
}

std::shared_ptr<Backend> make_backend(std::shared_ptr<schedule::Executor> executor,
                                      const Tuning& tuning) {
  tuning.check();
  return std::make_shared<OpenClBackend>(std::move(executor), tuning);
}

}  // namespace firth::ml::opencl
