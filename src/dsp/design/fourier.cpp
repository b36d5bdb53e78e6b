#include "dsp/design/fourier.hpp"

#include <algorithm>
#include <bit>
#include <functional>
#include <unsupported/Eigen/FFT>

namespace firth::dsp {

struct RealFourier::Tables {
  Eigen::FFT<double> fft{{}, Eigen::FFT<double>::HalfSpectrum};
};

RealFourier::RealFourier(std::size_t size) : size_(size), tables_(std::make_shared<Tables>()) {}

HalfSpectrum RealFourier::forward(std::span<const double> signal) const {
  std::vector<double> padded(size_);
  std::ranges::copy(signal, padded.begin());
  HalfSpectrum bins((size_ / 2) + 1);
  tables_->fft.fwd(bins.data(), padded.data(), static_cast<Eigen::Index>(size_));
  return bins;
}

std::vector<double> RealFourier::inverse(const HalfSpectrum& spectrum, std::size_t count) const {
  std::vector<double> signal(size_);
  tables_->fft.inv(signal.data(), spectrum.data(), static_cast<Eigen::Index>(size_));
  signal.resize(count);
  signal.shrink_to_fit();
  return signal;
}

std::vector<double> convolve(std::span<const double> a, std::span<const double> b) {
  if (a.size() < b.size()) std::swap(a, b);
  const std::size_t length = a.size() + b.size() - 1;

  constexpr std::size_t longest_direct = 256;
  if (b.size() <= longest_direct) {
    std::vector<double> result(length);
    for (std::size_t i = 0; i < a.size(); ++i) {
      for (std::size_t k = 0; k < b.size(); ++k) result[i + k] += a[i] * b[k];
    }
    return result;
  }

  const RealFourier fourier(std::bit_ceil(length));
  HalfSpectrum product = fourier.forward(a);
  std::ranges::transform(product, fourier.forward(b), product.begin(), std::multiplies());
  return fourier.inverse(product, length);
}

}  // namespace firth::dsp
