// Compiles a plain loop for several instruction sets and chooses one at run time.
#pragma once

namespace h5jet::record {
namespace detail {

template <auto kLoop, typename Function = decltype(kLoop)>
struct Variants;

template <auto kLoop, typename... Arguments>
struct Variants<kLoop, void (*)(Arguments...) noexcept> {
  [[gnu::flatten]] static void baseline(Arguments... arguments) noexcept { kLoop(arguments...); }
#ifdef __x86_64__
  [[gnu::flatten, gnu::target("avx2")]] static void avx2(Arguments... arguments) noexcept { kLoop(arguments...); }
#endif
};

}  // namespace detail

// The function `kLoop`, vectorised by the compiler for this processor.
template <auto kLoop>
decltype(kLoop) vectorised() noexcept {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return detail::Variants<kLoop>::avx2;
#endif
  return detail::Variants<kLoop>::baseline;
}

}  // namespace h5jet::record
