// iSTFTNet (Kaneko et al., 2022) with a harmonic source, as Kokoro has it.
#pragma once

#include "models/kokoro/settings.h"

namespace voxport::kokoro {

// pitch [1, points, 1] to the short Fourier transform of its harmonics: [1, samples / hop + 1, fft_size + 2], the real
// parts and then the imaginary ones. Like the published graph, it leaves out the noise that the makers add.
Value harmonic_source(const Value& pitch, const Weights& root, const Settings& c);

// x [1, points, channels] to [1, samples].
Value generate(Value x, const Value& source, const Value& style, const Weights& w, const Settings& c);

}  // namespace voxport::kokoro
