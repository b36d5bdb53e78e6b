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
#include "ml/tensor/backend.hpp"
#include "product.cl.hpp"
#include "reduce.cl.hpp"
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

LazyProgram product_program(const Tiling& tiling, const Device& device, int convolution) {
  std::string flags = fmt::format(
      "-D CONVOLUTION={} -D TILE_ROWS={} -D TILE_COLUMNS={} -D SLAB={} -D ITEM_ROWS={} "
      "-D ITEM_COLUMNS={}",
      convolution, tiling.rows, tiling.columns, tiling.slab, tiling.item_rows, tiling.item_columns);
  if (tiling.registers != 0 && device.has_extension("cl_nv_compiler_options")) {
    flags += fmt::format(" -cl-nv-maxrregcount={}", tiling.registers);
  }
  return {kernels::product, std::move(flags)};
}

LazyProgram thin_program(const Tuning& tuning, std::size_t channels) {
  return {kernels::thin_convolution,
          fmt::format("-D GROUP={} -D CHANNELS={}", tuning.thin_group, channels)};
}

std::size_t tiles_of(const ProblemArgument& problem, std::size_t rows, std::size_t columns) {
  return problem.layers * divide_up(problem.rows, rows) * divide_up(problem.columns, columns);
}

class OpenClBackend final : public Backend {
 public:
  OpenClBackend(const Queue& queue, const Tuning& tuning)
      : Backend(queue.device().info().global_memory / 4 / sizeof(float)),
        context_(Context::from_native(queue.native_context())),
        queue_(queue),
        tuning_(tuning) {}

  [[nodiscard]] std::string name() const override {
    return fmt::format("{} ({})", queue_.device().name(), queue_.device().id());
  }

  [[nodiscard]] StoragePointer upload(std::span<const float> values) override {
    StoragePointer storage = allocate(values.size());
    if (values.size() == 1) queue_.fill(storage->block.buffer, 0, 1, values.front());
    if (values.size() > 1) queue_.write(storage->block.buffer, 0, values);
    return storage;
  }

  void download(const Storage& from, std::span<float> to) override {
    if (!to.empty()) queue_.read(from.block.buffer, 0, to);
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

  // Large tiles must be well filled, and keep three quarters of the compute units busy.
  [[nodiscard]] bool suits_large_tiles(const ProblemArgument& problem) const {
    const Tiling& large = tuning_.large;
    return 2 * std::size_t{problem.rows} > large.rows &&
           2 * std::size_t{problem.columns} > large.columns &&
           4 * tiles_of(problem, large.rows, large.columns) >=
               3 * queue_.device().info().compute_units;
  }

  // `programs` has that for small tiles first.
  void enqueue_tiles(std::array<LazyProgram, 2>& programs, const ProblemArgument& problem,
                     const Buffer<float>& a, const Buffer<float>& b, const Buffers& in,
                     const Buffer<float>& out) {
    const bool is_large = suits_large_tiles(problem);
    const Tiling& tiling = is_large ? tuning_.large : tuning_.small;
    programs[is_large ? 1 : 0].kernel(context_, "product")(
        queue_, in_groups(tiles_of(problem, tiling.rows, tiling.columns), tiling.group()), problem,
        a, b, in[operand::scale], in[operand::bias], in[operand::residual], out);
  }

  void enqueue(const Product& product, const Buffers& in, const Buffer<float>& out) {
    enqueue_tiles(products_, ProblemArgument(product), in[operand::input], in[operand::weights], in,
                  out);
  }

  void enqueue(const Convolution& convolution, const Buffers& in, const Buffer<float>& out) {
    const ProblemArgument problem(convolution);
    if (convolution.outputs > tuning_.thin_channels) {
      enqueue_tiles(convolutions_, problem, in[operand::weights], in[operand::input], in, out);
      return;
    }
    const std::size_t variant = convolution.outputs <= thin_widths.front() ? 0 : 1;
    const std::size_t groups = tiles_of(problem, thin_widths[variant], 4 * tuning_.thin_group);
    thin_convolutions_[variant].kernel(context_, "thin_convolution")(
        queue_, in_groups(groups, tuning_.thin_group), problem, in[operand::weights],
        in[operand::input], in[operand::scale], in[operand::bias], in[operand::residual], out);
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

  // CHANNELS in thin_convolution.cl. With 2 it is bound by loads, so 1 would be no quicker.
  static constexpr std::array<std::size_t, 2> thin_widths = {2, 8};

  Context context_;
  Queue queue_;
  Tuning tuning_;

  std::mutex programs_mutex_;  // Guards all that follows.
  LazyProgram maps_{kernels::map,
                    fmt::format("-D GROUP={} -D SIDE={}", tuning_.group, tuning_.side)};
  LazyProgram reductions_{kernels::reduce,
                          fmt::format("-D GROUP={} -D RUN={}", tuning_.group, longest_running_sum)};
  std::array<LazyProgram, 2> products_{product_program(tuning_.small, queue_.device(), 0),
                                       product_program(tuning_.large, queue_.device(), 0)};
  std::array<LazyProgram, 2> convolutions_{product_program(tuning_.small, queue_.device(), 1),
                                           product_program(tuning_.large, queue_.device(), 1)};
  std::array<LazyProgram, 2> thin_convolutions_{thin_program(tuning_, thin_widths[0]),
                                                thin_program(tuning_, thin_widths[1])};
};

}  // namespace

std::shared_ptr<Backend> make_backend(const Queue& queue) {
  return make_backend(queue, Tuning::of(queue.device().info()));
}

std::shared_ptr<Backend> make_backend(const Queue& queue, const Tuning& tuning) {
  tuning.check();
  return std::make_shared<OpenClBackend>(queue, tuning);
}

}  // namespace firth::ml::opencl
