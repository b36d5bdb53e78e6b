// Filter design. Frequencies and rates are in Hz. docs/design.md has the rules of each method.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "firth/error.hpp"
#include "firth/sections.hpp"
#include "firth/taps.hpp"

namespace firth {

/// A range of frequencies.
struct Band {
  double low = 0;
  double high = 0;

  friend bool operator==(const Band&, const Band&) = default;
};

/// butter and the last four are recursive, and are those of SciPy's iirfilter. What is said of
/// their cut-offs holds for one pass, and two passes double every figure in dB.
enum class DesignMethod : std::uint8_t {
  mne,     ///< The taps of MNE-Python's create_filter. Cut-offs are the edges of the pass band.
  eeglab,  ///< The rules of EEGLAB's pop_eegfiltnew. Cut-offs are the edges of the pass band.
  butter,  ///< Butterworth. Cut-offs are the −3 dB points.
  catgt,   ///< The gain curve of CatGT's "butter", with no phase. Cut-offs are the −3 dB points.
  bessel,  ///< Far from its cut-offs, it has the gain of butter.
  cheby1,  ///< Chebyshev's type I. Cut-offs are the edges of the pass band.
  cheby2,  ///< Chebyshev's type II. Cut-offs are the edges of the stop band.
  ellip,   ///< Elliptic. Cut-offs are the edges of the pass band.
};

enum class Window : std::uint8_t { hamming, hann, blackman };

/// What a filter should pass and stop, at whatever rate.
///
/// It has up to three parts, which are convolved into one filter: a pass band (`band`, or
/// `highpass` and `lowpass`), a stop band, and notches. `transition` and `length` apply to the
/// first of those that is present. They, `window` and `minimum_phase` are for mne and eeglab, and
/// `order` is for the others.
struct DesignOptions {
  std::optional<Band> band{};  ///< From 0 Hz, it is a low-pass.
  std::optional<double> highpass{};
  std::optional<double> lowpass{};
  std::optional<Band> bandstop{};  ///< Its transitions lie inside it.
  std::vector<double> notch{};

  DesignMethod method = DesignMethod::mne;

  /// One width for every transition or, for mne, a lower and an upper one.
  std::vector<double> transition{};

  /// The number of taps; an even one is raised by 1.
  std::optional<std::size_t> length{};

  std::optional<Window> window{};      ///< Hamming unless set.
  std::optional<std::size_t> order{};  ///< At most 32. Unless set, 5, or 12 for catgt.

  /// The same magnitude with the least delay, to be run with Phase::causal.
  bool minimum_phase = false;

  /// The transition of one more low-pass, which fit_design() adds where decimation would alias.
  std::optional<Band> anti_alias{};

  std::optional<double> ripple{};       ///< In dB. cheby1 and ellip need it.
  std::optional<double> attenuation{};  ///< In dB. cheby2 and ellip need it.

  /// Makes each notch one recursive section, as SciPy's iirnotch, whatever the method. It is the
  /// notch's frequency over its width at −3 dB.
  std::optional<double> q{};

  /// Recursive parts are run forward only, and not backward too. A Step goes by its phase instead.
  bool one_pass = false;

  [[nodiscard]] bool has_cutoffs() const noexcept {
    return band || highpass || lowpass || bandstop || !notch.empty();
  }
};

/// A cut-off or its transition lies past the Nyquist frequency; a higher rate would do.
class RateTooLow : public InvalidArgument {
 public:
  using InvalidArgument::InvalidArgument;
};

/// Throws InvalidArgument if `options` contradict each other, or would be wrong at every rate.
/// Having no cut-offs is allowed here, if there is also no setting that would need them.
void validate(const DesignOptions& options);

/// An odd number of symmetric taps, unless they are minimum-phase or of `one_pass`. A recursive
/// part gives its impulse response, cut where 1e-6 of it is left. Throws RateTooLow, or
/// InvalidArgument for anything else that cannot be designed.
[[nodiscard]] Taps design(double rate, const DesignOptions& options);

/// The sections of a design whose parts are all recursive. Throws as design() does.
[[nodiscard]] Sections design_sections(double rate, const DesignOptions& options);

/// The impulse response of one pass, cut where 1e-6 of it is left. Throws InvalidArgument if that
/// is too long for taps.
[[nodiscard]] Taps impulse_response(const Sections& sections);

/// Symmetric taps that do what each filter of `taps` does when it is run forward and backward.
[[nodiscard]] Taps forward_and_backward(const Taps& taps);

/// One line of ASCII, as in "band-pass 1-40 Hz, notch 50 Hz (mne)".
[[nodiscard]] std::string describe(const DesignOptions& options);

/// The low-pass to run before decimating by `factor` (2 or more): it passes 80% of the new Nyquist
/// frequency, and stops everything above that frequency.
[[nodiscard]] DesignOptions anti_alias(double rate, std::size_t factor);

struct FittedDesign {
  DesignOptions options;  ///< It has no cut-offs if nothing is left to do.

  /// What the rate cannot hold, as in "the low-pass at 40 Hz" and "the notch at 50 Hz".
  std::vector<std::string> edges_left_out;
  std::vector<std::string> notches_left_out;
};

/// `options` as they suit a signal of this rate that is then decimated by `factor`. Edges and
/// notches that the rate cannot hold are left out, and an anti-alias low-pass is added if the
/// rest would alias. Throws InvalidArgument as design() does, but never RateTooLow.
[[nodiscard]] FittedDesign fit_design(double rate, const DesignOptions& options,
                                      std::size_t factor = 1);

/// Throws RateTooLow, naming them, if `fitted` has left out any edges, or all that was asked for.
void require_edges(const FittedDesign& fitted, double rate, std::size_t factor = 1);

/// `options` with the anti-alias low-pass that decimating by `factor` needs, if it needs one.
/// Throws RateTooLow where fit_design() would leave anything out.
[[nodiscard]] DesignOptions with_anti_alias(double rate, const DesignOptions& options,
                                            std::size_t factor);

/// What to tell the user if `taps` are less than 40 dB down at any frequency that decimating by
/// `factor` folds back. With a `rate`, it names frequencies in Hz.
[[nodiscard]] std::optional<std::string> aliasing_warning(const Taps& taps, std::size_t factor,
                                                          std::optional<double> rate = {});

/// The window method, as SciPy's firwin and MATLAB's fir1: the gain is exactly 1 in the first band.
///
/// `pass` rises, and its edges are −6 dB points. A band may start at 0, and may end at rate / 2 if
/// `length` is odd.
[[nodiscard]] Taps windowed_sinc(double rate, const std::vector<Band>& pass, std::size_t length,
                                 Window window = Window::hamming);

/// The same with a Kaiser window, whose shape and odd length follow from Kaiser's estimates for
/// transitions `transition` wide and stop bands `attenuation_db` down.
[[nodiscard]] Taps kaiser(double rate, const std::vector<Band>& pass, double transition,
                          double attenuation_db);

/// Each filter of `taps` with the same length and magnitude response, and the least delay.
[[nodiscard]] Taps minimum_phase(const Taps& taps);

/// Per-channel taps that filter as `taps` do and delay channel c by `delays[c]`, which is between
/// −1 and 1 samples. `taps` are shared or per channel; pass {1.0} to do nothing but delay.
///
/// They are 32 taps longer at each end, which Phase::zero takes out again. The delay is accurate to
/// 3e-5 of the signal up to 90% of the Nyquist frequency.
[[nodiscard]] Taps fractional_delay(const Taps& taps, std::span<const double> delays);

}  // namespace firth
