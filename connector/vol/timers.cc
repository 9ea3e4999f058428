#include "connector/vol/timers.h"

#include <tuple>
#include <utility>

#include "connector/vol/accesses.h"

namespace h5jet::vol {
namespace {

// Charges a scope's time to a phase. A callback inside another, as in an iteration, pauses the outer one's timer.
class PhaseTimer {
 public:
  explicit PhaseTimer(profile::Phase phase) noexcept
      : outer_(std::exchange(innermost_, this)),
        phase_(outer_ != nullptr && outer_->phase_ == profile::kDatasetIo ? profile::kDatasetIo : phase),
        since_(profile::now()) {
    if (outer_ != nullptr) outer_->charge(since_);
  }
  PhaseTimer(const PhaseTimer&) = delete;
  PhaseTimer& operator=(const PhaseTimer&) = delete;
  ~PhaseTimer() {
    charge(profile::now());
    innermost_ = outer_;
    if (outer_ == nullptr) return;
    outer_->since_ = since_;
    outer_->waited_ = waited_;
  }

  // The process's wait for storage so far, in nanoseconds.
  static std::uint64_t storage_wait() { return 1000 * value_of(Counter::storage_wait_microseconds); }

 private:
  void charge(std::uint64_t until) noexcept {
    const std::uint64_t waited = storage_wait();
    profile::record_time(phase_, since_, until, waited - std::min(waited, waited_));  // a fork resets the counter
    since_ = until;
    waited_ = waited;
  }

  static inline thread_local PhaseTimer* innermost_ = nullptr;

  PhaseTimer* outer_;
  profile::Phase phase_;
  std::uint64_t since_;
  std::uint64_t waited_ = storage_wait();
};

// What the timers of one HDF5 library share. HDF5 runs one call at a time, so it needs no lock.
struct TimedLibrary {
  const host::Library* library = nullptr;
  Accesses accesses;
  std::array<H5VL_class_t, 2> untimed{};  // by route
};

// Never destroyed, since HDF5 closes files while the process exits.
constinit std::array<TimedLibrary*, kMostLibraries> timed_libraries{};
constinit std::array<std::optional<Reason>, kMostLibraries> latest_refusals{};

template <auto First, auto Second>
constexpr bool kSameMember = false;
template <auto Member>
constexpr bool kSameMember<Member, Member> = true;

// A call on several datasets shares its time and its chunks equally among them.
template <bool Reading, typename Buffer>
herr_t time_transfer(TimedLibrary& timed, auto callback, std::size_t count, void** datasets, hid_t* types,
                     hid_t* memory_spaces, hid_t* file_spaces, hid_t dxpl, Buffer** buffers, void** request) {
  std::optional<Reason>& latest_refusal = latest_refusals[timed.library->serial];
  const auto sample = [] {
    return std::array{profile::now(), PhaseTimer::storage_wait(), value_of(Counter::hits), value_of(Counter::misses),
                      value_of(Counter::revalidations)};
  };
  std::optional<PhaseTimer> timer(std::in_place, profile::kDatasetIo);
  latest_refusal.reset();
  const auto before = sample();
  const herr_t status = callback(count, datasets, types, memory_spaces, file_spaces, dxpl, buffers, request);
  const auto after = sample();
  const std::optional<Reason> refusal = std::exchange(latest_refusal, std::nullopt);
  timer.reset();
  for (std::size_t i = 0; i < count && status >= 0; ++i) {
    const auto part = [&](std::size_t n) { return (after[n] - std::min(before[n], after[n]) + i) / count; };
    profile::Counts counts{
        .time = part(0), .storage_wait = part(1), .hits = part(2), .misses = part(3), .revalidations = part(4)};
    (Reading ? counts.reads : counts.writes) = 1;
    if (refusal) counts.native_calls[static_cast<std::size_t>(*refusal)] = 1;
    timed.accesses.record({*timed.library, datasets[i]}, memory_spaces[i], file_spaces[i], counts, !refusal);
  }
  return status;
}

// These calls close datasets and open them again at other addresses, without a callback.
bool reopens_datasets(H5VL_dataset_specific_args_t* call) { return call->op_type == H5VL_DATASET_REFRESH; }
bool reopens_datasets(H5VL_object_specific_args_t* call) { return call->op_type == H5VL_OBJECT_REFRESH; }
bool reopens_datasets(H5VL_optional_args_t* call) { return call->op_type == H5VL_NATIVE_FILE_START_SWMR_WRITE; }
bool reopens_datasets(auto /*argument*/) { return false; }

template <auto Member, typename Result, typename... Arguments>
Result time_call(TimedLibrary& timed, Result (*callback)(Arguments...), Arguments... arguments) {
  constexpr bool kReads = kSameMember<Member, &H5VL_dataset_class_t::read>;
  if constexpr (kReads || kSameMember<Member, &H5VL_dataset_class_t::write>) {
    return time_transfer<kReads>(timed, callback, arguments...);
  } else {
    const PhaseTimer timer(profile::kOtherCalls);
    [[maybe_unused]] const std::uint64_t start = profile::now();
    const Result result = callback(arguments...);
    [[maybe_unused]] const auto subject = std::get<0>(std::tuple(arguments...));
    if constexpr (kSameMember<Member, &H5VL_file_class_t::open>) {
      if (result != nullptr) profile::record_open(subject, profile::now() - start);
    }
    if constexpr (kSameMember<Member, &H5VL_dataset_class_t::close>) timed.accesses.forget(subject);
    if constexpr (std::is_pointer_v<Result>) timed.accesses.forget(result);
    if constexpr (kSameMember<Member, &H5VL_dataset_class_t::create>) {
      const char* name = std::get<2>(std::tuple(arguments...));
      if (result != nullptr && name == nullptr) timed.accesses.note_anonymous(result);
    }
    if constexpr (kSameMember<Member, &H5VL_link_class_t::create>) {
      const bool links_object = result >= 0 && subject->op_type == H5VL_LINK_CREATE_HARD &&
                                subject->args.hard.curr_loc_params.type == H5VL_OBJECT_BY_SELF;
      if (links_object) timed.accesses.note_linked({*timed.library, subject->args.hard.curr_obj});
    }
    if ((reopens_datasets(arguments) || ...)) timed.accesses.forget_all();
    return result;
  }
}

// HDF5 passes a callback nothing that names its class, so each of a library's two classes gets wrappers of its own.
template <std::size_t Class, auto Group, auto Member, typename Result, typename... Arguments>
Result with_timer(Arguments... arguments) noexcept {
  TimedLibrary& timed = *timed_libraries[Class / 2];
  return time_call<Member>(timed, timed.untimed[Class % 2].*Group.*Member, arguments...);
}

template <auto Group, auto Member, typename Result, typename... Arguments>
void add_timer(Result (*&entry)(Arguments...), std::size_t index) {
  const auto wrapper = [&]<std::size_t... Classes>(std::index_sequence<Classes...>) {
    return std::array{with_timer<Classes, Group, Member, Result, Arguments...>...}[index];
  }(std::make_index_sequence<2 * kMostLibraries>());
  if (entry == nullptr || entry == wrapper) return;
  timed_libraries[index / 2]->untimed[index % 2].*Group.*Member = std::exchange(entry, wrapper);
}

template <auto Group, auto... Members>
void add_timers_to(H5VL_class_t& callbacks, std::size_t index) {
  (add_timer<Group, Members>(callbacks.*Group.*Members, index), ...);
}

}  // namespace

void add_timers(const Connector& c, H5VL_class_t& callbacks, Through route) noexcept {
  TimedLibrary*& timed = timed_libraries[c.library.serial];
  if (timed == nullptr) timed = new (std::nothrow) TimedLibrary{.library = &c.library};
  if (timed == nullptr) return;
  const std::size_t index = 2 * c.library.serial + static_cast<std::size_t>(route);

  using C = H5VL_class_t;
  using A = H5VL_attr_class_t;
  using D = H5VL_dataset_class_t;
  using T = H5VL_datatype_class_t;
  using F = H5VL_file_class_t;
  using G = H5VL_group_class_t;
  using L = H5VL_link_class_t;
  using O = H5VL_object_class_t;
  add_timers_to<&C::attr_cls, &A::create, &A::open, &A::read, &A::write, &A::get, &A::specific, &A::close>(callbacks,
                                                                                                           index);
  add_timers_to<&C::dataset_cls, &D::create, &D::open, &D::read, &D::write, &D::get, &D::specific, &D::optional,
                &D::close>(callbacks, index);
  add_timers_to<&C::datatype_cls, &T::commit, &T::open, &T::close>(callbacks, index);
  add_timers_to<&C::file_cls, &F::create, &F::open, &F::get, &F::specific, &F::optional, &F::close>(callbacks, index);
  add_timers_to<&C::group_cls, &G::create, &G::open, &G::get, &G::specific, &G::optional, &G::close>(callbacks, index);
  add_timers_to<&C::link_cls, &L::create, &L::copy, &L::move, &L::get, &L::specific>(callbacks, index);
  add_timers_to<&C::object_cls, &O::open, &O::copy, &O::get, &O::specific, &O::optional>(callbacks, index);
}

bool has_timers(const Connector& c) noexcept { return timed_libraries[c.library.serial] != nullptr; }

void count_refusal(const Connector& c, Reason reason) noexcept {
  count(reason);
  latest_refusals[c.library.serial] = reason;
}

}  // namespace h5jet::vol
