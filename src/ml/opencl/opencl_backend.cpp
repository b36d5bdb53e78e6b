#include "ml/opencl/opencl_backend.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <map>
#include <optional>
#include <utility>

#include "base/arithmetic.hpp"
#include "firth/opencl/context.hpp"
#include "map.cl.hpp"
#include "ml/opencl/arguments.hpp"
#include "ml/opencl/staging.hpp"
#include "ml/tensor/backend.hpp"
#include "product.cl.hpp"
#include "reduce.cl.hpp"
#include "row_convolution.cl.hpp"
#include "thin_convolution.cl.hpp"

namespace firth::ml::opencl {
namespace {

constexpr std::size_t longest_running_sum = 32;  // RUN in reduce.cl.

// Null for those that a primitive does not have.
using Buffers = std::array<Buffer<float>, operand::count>;

// A program, and its kernels, which are built when first asked for.
class LazyProgram {
 public:
  LazyProgram(const EmbeddedSource& source, std::string flags)
      : source_(source), flags_(std::move(flags)) {}

  // `name` is a literal.
  const Kernel& kernel(const Context& context, std::string_view name) {
    if (!program_) program_ = context.build(source_, {.flags = flags_});
    if (!kernels_.contains(name)) kernels_.emplace(name, program_->kernel(name));
    return kernels_.at(name);
  }

 private:
  EmbeddedSource source_;
  std::string flags_;
  std::optional<Program> program_;
  std::map<std::string_view, Kernel> kernels_;
};

// What sets one build of product.cl apart from the others.
struct ProductVariant {
  bool is_large = false;
  bool is_convolution = false;
  bool is_aligned = false;

  friend auto operator<=>(const ProductVariant&, const ProductVariant&) = default;
};

LazyProgram product_program(const Tiling& tiling, ProductVariant variant) {
  return {kernels::product,
          fmt::format("-D CONVOLUTION={:d} -D ALIGNED={:d} -D TILE_ROWS={} -D TILE_COLUMNS={} "
                      "-D SLAB={} -D ITEM_ROWS={} -D ITEM_COLUMNS={}",
                      variant.is_convolution, variant.is_aligned, tiling.rows, tiling.columns,
                      tiling.slab, tiling.item_rows, tiling.item_columns)};
}

// CHANNELS in thin_convolution.cl and row_convolution.cl. With 2 they are bound by loads, so 1
// would be no quicker.
constexpr std::array<std::size_t, 2> thin_widths = {2, 8};

std::array<LazyProgram, 2> thin_programs(const EmbeddedSource& source, const Tuning& tuning) {
  const auto of_width = [&](std::size_t channels) {
    return LazyProgram(source,
                       fmt::format("-D GROUP={} -D CHANNELS={}", tuning.thin_group, channels));
  };
  return {of_width(thin_widths[0]), of_width(thin_widths[1])};
}

// Enough taps to repay staging a row, and a row that keeps most of a group's items busy.
bool suits_rows(const Slide& x, std::size_t group_width) {
  constexpr std::size_t least_taps = 8;
  return x.stride == 1 && x.dilation == 1 && x.taps >= least_taps && 2 * x.output > group_width;
}

Sums sums_of(const ProblemArgument& problem) {
  return {problem.layers, problem.rows, problem.columns, problem.depth};
}

class OpenClBackend final : public Backend {
 public:
  OpenClBackend(const Queue& queue, const Tuning& tuning, std::size_t threads)
      : Backend(queue.device().info().global_memory / 4 / sizeof(float)),
        context_(Context::from_native(queue.native_context())),
        queue_(queue),
        tuning_(tuning),
        staging_(context_, queue, tuning.staged_values, threads) {}

  [[nodiscard]] std::string name() const override {
    return fmt::format("{} ({})", queue_.device().name(), queue_.device().id());
  }

  [[nodiscard]] StoragePointer upload(std::span<const float> values) override {
    StoragePointer storage = allocate(values.size());
    if (values.size() == 1) queue_.fill(storage->block.buffer, 0, 1, values.front());
    if (values.size() > 1) staging_.write(storage->block.buffer, values);
    return storage;
  }

  void download(const Storage& from, std::span<float> to) override {
    if (!to.empty()) staging_.read(from.block.buffer, to);
  }

  void run(const Primitive& primitive, const Operands& operands, Storage& out) override {
    Buffers in;
    for (std::size_t i = 0; i < in.size(); ++i) {
      if (operands[i] != nullptr) in[i] = operands[i]->block.buffer;
    }
    const std::scoped_lock lock(programs_mutex_);
    std::visit([&](const auto& each) { enqueue(each, in, out.block.buffer); }, primitive);
  }

  void finish() override { queue_.finish(); }
  [[nodiscard]] const Queue* queue() const noexcept override { return &queue_; }

 private:
  [[nodiscard]] Block make_block(std::size_t capacity) override {
    return {.buffer = context_.allocate<float>(capacity), .capacity = capacity};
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
    WalksArgument walks(map);
    if (axis < map.rank && std::min(width, map.sizes[axis]) >= narrowest_tile) {
      std::swap(walks.sizes[1], walks.sizes[map.rank - 1 - axis]);
      std::swap(walks.strides[1], walks.strides[map.rank - 1 - axis]);
      const std::size_t tiles = map.positions() / width / map.sizes[axis] *
                                divide_up(width, tuning_.side) *
                                divide_up(map.sizes[axis], tuning_.side);
      maps_.kernel(context_, "transpose")(queue_, in_groups(tiles, tuning_.group), walks, in[0],
                                          out);
      return;
    }
    const std::size_t items = map.positions() / width * divide_up(width, 4);
    const bool is_simple =
        map.combination != Combination::power && map.activation.kind <= Activation::Kind::relu;
    maps_.kernel(context_, is_simple ? "map_simply" : "map")(
        queue_, for_items(items), walks, as_uint(items), as_int(map.combination),
        ActivationArgument(map.activation), in[0], in[1], in[2], out);
  }

  void enqueue(const Lookup& lookup, const Buffers& in, const Buffer<float>& out) {
    const std::size_t outputs = lookup.shape.outer * lookup.indices * lookup.shape.inner;
    maps_.kernel(context_, "lookup")(queue_, for_items(outputs), as_uint(outputs),
                                     as_uint(lookup.shape.length), as_uint(lookup.shape.inner),
                                     as_uint(lookup.indices), in[0], in[1], in[2], out);
  }

  // `result` is the output as some × channels × inner.
  void enqueue_tiles(ProductVariant variant, ProblemArgument problem, const Around& result,
                     const Buffers& in, const Buffer<float>& out) {
    const Division division = tuning_.divide(sums_of(problem));
    variant.is_large = division.is_large;
    const Tiling& tiling = division.is_large ? tuning_.large : tuning_.small;
    if (!products_.contains(variant)) {
      products_.emplace(variant, product_program(tiling, variant));
    }
    const std::size_t outputs = result.outer * result.length * result.inner;
    const std::size_t part_stride = round_up(outputs, 4);
    const auto multiply = [&](const Buffers& epilogue, const Buffer<float>& to) {
      products_.at(variant).kernel(context_, "product")(
          queue_, in_groups(division.groups, tiling.group()), problem, as_uint(division.part_depth),
          as_uint(part_stride), in[variant.is_convolution ? operand::weights : operand::input],
          in[variant.is_convolution ? operand::input : operand::weights], epilogue[operand::scale],
          epilogue[operand::bias], epilogue[operand::residual], to);
    };
    if (division.parts == 1) {
      multiply(in, out);
      return;
    }
    const StoragePointer parts = allocate(division.parts * part_stride);
    const ActivationArgument activation = std::exchange(problem.activation, ActivationArgument({}));
    multiply({}, parts->block.buffer);
    reductions_.kernel(context_, "add_parts")(
        queue_, for_items(part_stride / 4), activation, as_uint(outputs), as_uint(result.length),
        as_uint(result.inner), as_uint(division.parts), as_uint(part_stride), parts->block.buffer,
        in[operand::scale], in[operand::bias], in[operand::residual], out);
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
    const std::size_t variant = convolution.outputs <= thin_widths.front() ? 0 : 1;
    const std::size_t width = 4 * tuning_.thin_group;
    const bool by_rows = suits_rows(convolution.x, width);
    Sums sums = sums_of(problem);
    if (by_rows) {
      sums.layers *= convolution.images * convolution.y.output;
      sums.columns = convolution.x.output;
    }
    const Kernel& kernel = by_rows
                               ? row_convolutions_[variant].kernel(context_, "row_convolution")
                               : thin_convolutions_[variant].kernel(context_, "thin_convolution");
    kernel(queue_, in_groups(sums.tiles(thin_widths[variant], width), tuning_.thin_group), problem,
           in[operand::weights], in[operand::input], in[operand::scale], in[operand::bias],
           in[operand::residual], out);
  }

  // Enough items to take a few values each, but no more than `most`.
  [[nodiscard]] static std::size_t team_for(std::size_t length, std::size_t most) {
    constexpr std::size_t least_values_each = 4;
    return std::min(std::bit_ceil(divide_up(length, least_values_each)), most);
  }

  void enqueue(const Fold& fold, const Buffers& in, const Buffer<float>& out) {
    constexpr std::size_t values_in_a_line = 32;  // That many teams side by side read whole lines.
    const auto [outer, whole_length, inner] = fold.shape;
    const std::size_t side_by_side =
        std::min({std::bit_ceil(inner), values_in_a_line, tuning_.group});
    StoragePointer partial;
    for (std::size_t length = whole_length;;) {
      const std::size_t team = team_for(length, tuning_.group / side_by_side);
      const std::size_t parts = divide_up(length, team * longest_running_sum);
      const std::size_t outputs = outer * parts * inner;
      const StoragePointer next = parts > 1 ? allocate(outputs) : nullptr;
      const bool divides = parts == 1 && fold.reduction == Reduction::mean;
      reductions_.kernel(context_, "fold")(
          queue_, for_items(outputs * team), as_int(fold.reduction), as_uint(outputs),
          as_uint(length), as_uint(inner), as_uint(team),
          divides ? static_cast<float>(whole_length) : 1.0F,
          partial ? partial->block.buffer : in[0], next ? next->block.buffer : out);
      if (parts == 1) return;
      partial = next;
      length = parts;
    }
  }

  void enqueue(const Normalization& normalization, const Buffers& in, const Buffer<float>& out) {
    const std::size_t team = team_for(normalization.length, tuning_.group);
    reductions_.kernel(context_, "normalize_rows")(
        queue_, for_items(normalization.rows * team), as_int(normalization.kind),
        as_uint(normalization.rows), as_uint(normalization.length), as_uint(team),
        normalization.epsilon, in[0], out);
  }

  void enqueue(const Pooling& pooling, const Buffers& in, const Buffer<float>& out) {
    const Slide& y = pooling.y;
    const Slide& x = pooling.x;
    const std::size_t outputs = pooling.planes * y.output * x.output;
    reductions_.kernel(context_, "pool")(
        queue_, for_items(outputs), as_int(pooling.kind), as_uint(outputs), SlideArgument(y),
        SlideArgument(x), as_int(y.input + y.pad_after), as_int(x.input + x.pad_after), in[0], out);
  }

  Context context_;
  Queue queue_;
  Tuning tuning_;
  Staging staging_;

  std::mutex programs_mutex_;  // Guards all that follows.
  LazyProgram maps_{kernels::map,
                    fmt::format("-D GROUP={} -D SIDE={}", tuning_.group, tuning_.side)};
  LazyProgram reductions_{kernels::reduce,
                          fmt::format("-D GROUP={} -D RUN={}", tuning_.group, longest_running_sum)};
  std::map<ProductVariant, LazyProgram> products_;
  std::array<LazyProgram, 2> thin_convolutions_ = thin_programs(kernels::thin_convolution, tuning_);
  std::array<LazyProgram, 2> row_convolutions_ = thin_programs(kernels::row_convolution, tuning_);
};

}  // namespace

std::shared_ptr<Backend> make_backend(const Queue& queue, std::size_t threads) {
  return make_backend(queue, threads, Tuning::of(queue.device().info()));
}

std::shared_ptr<Backend> make_backend(const Queue& queue, std::size_t threads,
                                      const Tuning& tuning) {
  tuning.check();
  return std::make_shared<OpenClBackend>(queue, tuning, threads);
}

}  // namespace firth::ml::opencl
