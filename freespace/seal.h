// Marks a file as checked, in a way that any later write undoes.
//
// The low 20 bits of the modification time, in nanoseconds, are set to a hash of the rest and of the file's size. That
// moves the time back by 2 ms at most. A write by other software leaves the mark by chance once in a million times, and
// then costs one check. Nothing is marked where times are coarser, or for anybody but the file's owner.
#pragma once

namespace h5jet::freespace {

void seal(int descriptor) noexcept;
bool is_sealed(int descriptor) noexcept;

}  // namespace h5jet::freespace
