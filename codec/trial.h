// The chunk on which one of h5jet's filters is compared with the registered filter of the same id.
#pragma once

#include <cstddef>
#include <vector>

namespace h5jet::codec {

inline constexpr unsigned kTrialElementSize = 4;

// More than one of bitshuffle's blocks, and not a whole number of its groups.
inline constexpr unsigned kTrialBytes = 2563 * kTrialElementSize;

// Every compressor shrinks it, and every bit of an element varies, so that a lossy filter fails the comparison.
std::vector<std::byte> trial_chunk();

}  // namespace h5jet::codec
