#include "base/openmp.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <memory>
#include <new>
#include <string>
#include <string_view>
#include <vector>

#include "base/once.h"

namespace h5jet {
namespace {

constexpr std::array kBindingVariables{"OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY"};

// How the file names of GNU's, LLVM's and Intel's runtimes begin. Wheels add a hash, as in libgomp-a34b3233.so.1.
constexpr std::array<std::string_view, 3> kRuntimeNames{"libgomp", "libomp", "libiomp"};

// Wheels load their copies with RTLD_LOCAL, so a look-up in the global scope would miss them.
std::vector<std::string> loaded_runtimes() {
  std::vector<std::string> paths;
  const auto visit = [](dl_phdr_info* library, std::size_t, void* found) noexcept {
    const std::string_view path = library->dlpi_name;
    const std::string_view name = path.substr(path.rfind('/') + 1);
    if (std::ranges::none_of(kRuntimeNames, [&](auto start) { return name.starts_with(start); })) return 0;
    try {
      static_cast<std::vector<std::string>*>(found)->emplace_back(path);
      return 0;
    } catch (const std::bad_alloc&) {
      return 1;
    }
  };
  dl_iterate_phdr(visit, &paths);
  return paths;
}

bool on_main_thread() { return syscall(SYS_gettid) == getpid(); }

// One OpenMP runtime that the program has loaded.
class Runtime {
 public:
  explicit Runtime(const std::string& path) : library_(dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD), dlclose) {}
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
  ~Runtime() { dlerror(); }  // the program must not find the message of a failed look-up

  // The CPUs that this runtime took from the calling thread by pinning it to `own`; empty if it did not.
  // `at_load` is what the process could use when h5jet was loaded.
  [[nodiscard]] CpuSet cpus_before_pinning(const CpuSet& own, const CpuSet& at_load) const {
    if (place_count_ == nullptr || place_size_ == nullptr || place_cpus_ == nullptr || cpu_count_ == nullptr) return {};
    // Conda installs LLVM's runtime under GNU's name too, so the name does not tell them apart.
    return find<void()>("__kmpc_fork_call") != nullptr ? ask_llvm(own, at_load) : ask_gnu(own);
  }

 private:
  template <typename Function>
  Function* find(const char* name) const {
    return library_ ? reinterpret_cast<Function*>(dlsym(library_.get(), name)) : nullptr;
  }

  // libgomp pins the thread that loads it to the first place, and a team's threads to the others. The calls made here
  // only read its tables; omp_get_place_num would pin the caller.
  [[nodiscard]] CpuSet ask_gnu(const CpuSet& own) const {
    const int candidates = on_main_thread() ? std::min(place_count_(), 1) : place_count_();
    for (int index = 0; index < candidates; ++index) {
      if (place(index) == own) return all_places();
    }
    return {};
  }

  // LLVM's and Intel's runtimes start, and pin the caller, at the first omp_* call. But
  // kmp_set_thread_affinity_mask_initial starts nothing: it unpins the caller, or fails if the runtime has not started
  // or does not know the thread.
  [[nodiscard]] CpuSet ask_llvm(const CpuSet& own, const CpuSet& at_load) const {
    auto* const unpin = find<int()>("kmp_set_thread_affinity_mask_initial");
    auto* const own_place = find<int()>("omp_get_place_num");
    if (unpin == nullptr || own_place == nullptr) return {};
    if (unpin() != 0) {
      const bool inherited = !on_main_thread() && own == affinity_of(getpid());
      return inherited ? at_load : CpuSet();
    }
    const bool was_pinned = own_affinity() != own;
    const int index = was_pinned ? own_place() : -1;
    set_affinity(pthread_self(), own);
    return index >= 0 && place(index) == own ? all_places() : CpuSet();
  }

  [[nodiscard]] CpuSet place(int index) const {
    std::vector<int> ids(std::max(place_size_(index), 0));
    place_cpus_(index, ids.data());
    CpuSet cpus;
    for (const std::size_t id : ids) {
      if (id < cpus.size()) cpus[id] = true;
    }
    return cpus;
  }

  [[nodiscard]] CpuSet all_places() const {
    CpuSet cpus;
    for (int index = 0; index < place_count_(); ++index) cpus |= place(index);
    // libgomp does not check GOMP_CPU_AFFINITY against taskset, but it does count the CPUs that it started with.
    return static_cast<int>(cpus.count()) <= cpu_count_() ? cpus : CpuSet();
  }

  std::unique_ptr<void, int (*)(void*)> library_;
  int (*place_count_)() = find<int()>("omp_get_num_places");
  int (*place_size_)(int) = find<int(int)>("omp_get_place_num_procs");
  void (*place_cpus_)(int, int*) = find<void(int, int*)>("omp_get_place_proc_ids");
  int (*cpu_count_)() = find<int()>("omp_get_num_procs");
};

// The first result of usable_cpus(), which is called while the plugin loads its settings.
constinit std::atomic<const CpuSet*> first_answer{nullptr};

}  // namespace

CpuSet usable_cpus() noexcept {
  const CpuSet own = own_affinity();
  CpuSet cpus = own;
  try {
    if (std::ranges::any_of(kBindingVariables, [](const char* name) { return std::getenv(name) != nullptr; })) {
      const CpuSet* at_load = first_answer;
      // A runtime that starts after another has pinned the thread sees only that place, so ask them all.
      for (const std::string& path : loaded_runtimes()) {
        cpus |= Runtime(path).cpus_before_pinning(own, at_load != nullptr ? *at_load : own);
      }
    }
    made_once(first_answer, [&] { return std::make_unique<const CpuSet>(cpus); }, [](const CpuSet&) {});
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the CPUs found so far will do
  }
  return cpus;
}

}  // namespace h5jet
