#include "dsp/rows/converter.hpp"

#include "base/sample_dispatch.hpp"
#include "dsp/rows/cpu_converter.hpp"
#include "dsp/rows/opencl_converter.hpp"
#include "firth/error.hpp"

namespace firth::dsp {

void Converter::copy(const Samples& from, const Samples& to, std::size_t channel) {
  if (from.frames == 0) return;
  if (conversion_.can_hold_rows(to) && to.centred) {
    to_rows(from, to, channel);
  } else {
    from_rows(from, to, channel);
  }
}

void Converter::save(const Samples& rows, std::vector<double>& state) {
  if (rows.frames == 0) return;
  with_real_type(rows.type, [&]<class Real>(Real) {
    std::vector<Real> values(rows.channels * rows.frames);
    read(rows, values.data());
    state.insert(state.end(), values.begin(), values.end());
  });
}

void Converter::restore(std::span<const double>& state, const Samples& rows) {
  if (rows.frames == 0) return;
  const std::span<const double> saved = take_values(state, rows.channels * rows.frames);
  with_real_type(rows.type, [&]<class Real>(Real) {
    write(std::vector<Real>(saved.begin(), saved.end()).data(), rows);
  });
}

std::unique_ptr<Converter> make_converter(schedule::Executor& executor,
                                          const Conversion& conversion) {
  if (schedule::OpenClExecutor* const device = executor.opencl()) {
    return std::make_unique<opencl::OpenClConverter>(
        opencl::KernelContext(*device, conversion.real), conversion);
  }
  return with_real_type(conversion.real, [&]<class Real>(Real) -> std::unique_ptr<Converter> {
    return std::make_unique<cpu::CpuConverter<Real>>(executor.host(), conversion);
  });
}

std::span<const double> take_values(std::span<const double>& state, std::size_t count) {
  if (state.size() < count) throw InvalidArgument("the saved state is damaged: it is cut short");
  return std::exchange(state, state.subspan(count)).first(count);
}

}  // namespace firth::dsp
