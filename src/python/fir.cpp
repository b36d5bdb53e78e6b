// The stream. The package sees to it that one thread at a time uses it.
#include "firth/fir.hpp"

#include <cstdint>
#include <span>
#include <vector>

#include "arrays.hpp"
#include "bindings.hpp"
#include "gil.hpp"
#include "keywords.hpp"
#include "values.hpp"

namespace firth::python {
namespace {

Fir open_fir(const TapsArray& taps, const nb::dict& options) {
  const OptionValues values = options_from(options);
  const FirOptions chosen{
      .channels = values.job.raw.channels.value_or(1),
      .phase = values.step.phase.value_or(Phase::causal),
      .pad = values.step.pad.value_or(Pad::reflect),
      .causal_pad = values.step.pad.value_or(Pad::zero),
      .decimate = values.step.decimate,
      .precision = values.job.precision,
      .placement = values.job.placement,
      .expected_frames =
          keyword<std::uint64_t>(options, "expected_frames", "a number of frames").value_or(0)};
  return without_gil([&] { return Fir(taps_of(taps), chosen); });
}

nb::bytes save_state(const Fir& fir) {
  const std::vector<std::byte> state = without_gil([&] { return fir.save_state(); });
  return nb::bytes(state.data(), state.size());
}

void restore_state(Fir& fir, const nb::bytes& state) {
  const std::span bytes(static_cast<const std::byte*>(state.data()), state.size());
  without_gil([&] { fir.restore_state(bytes); });
}

nb::list counts_of(const Fir& fir) {
  return list_of(without_gil([&] { return fir.counts(); }), [](const ChannelCounts& counts) {
    return nb::make_tuple(counts.clipped, counts.not_finite);
  });
}

}  // namespace

void bind_fir(nb::module_& module) {
  module.attr("MAX_CHANNELS") = max_channels;
  module.def("open_fir", open_fir);
  nb::class_<Fir>(module, "Fir")
      .def(
          "process",
          [](Fir& fir, const InputArray& in, const OutputArray& out) {
            return without_gil([&] { return fir.process(view_of(in), view_of(out)); });
          },
          nb::arg("block").noconvert(), nb::arg("out").noconvert())
      .def(
          "finish",
          [](Fir& fir, const OutputArray& out) {
            return without_gil([&] { return fir.finish(view_of(out)); });
          },
          nb::arg("out").noconvert())
      .def("output_frames", &Fir::output_frames)
      .def("tail_frames", &Fir::tail_frames)
      .def("reset", &Fir::reset, nb::call_guard<WithoutGil>())
      .def("save_state", save_state)
      .def("restore_state", restore_state)
      .def("counts", counts_of)
      .def("device", [](const Fir& fir) { return message(fir.device()); })
      .def("warnings", [](const Fir& fir) { return messages(fir.warnings()); });
}

}  // namespace firth::python
