// h5jet as one HDF5 library sees it: the native connector's class with some callbacks replaced.
#pragma once

#include <memory>

#include "connector/dataset/commit.h"
#include "connector/dataset/context.h"
#include "connector/dataset/forking.h"
#include "connector/dataset/group_prefetcher.h"
#include "connector/dataset/reopening.h"
#include "connector/driver/driver.h"
#include "connector/host/errors.h"
#include "connector/vol/activity.h"
#include "connector/vol/barrier.h"

namespace h5jet::vol {

struct Connector {
  Connector(void* library_handle, const host::Library& bound) : handle(library_handle), library(bound) {}

  // Runs h5jet's part of a callback, if the context exists. False, with an error pushed, if that throws. When
  // memory runs out, h5jet steps aside instead, so that the native connector can do the rest.
  template <typename Action>
  bool attempt(const Action& action) noexcept {
    if (!context) return true;
    const auto transfer = activity.enter_transfer();
    try {
      dataset::notice_fork(*context);
      action(*context);
      return true;
    } catch (const std::exception& error) {
      if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr && dataset::give_up_memory(*context)) return true;
      errors.push(library.h5, dataset::message_of(error));
      return false;
    }
  }

  // Runs `native` behind its barrier.
  template <typename Native>
  herr_t forward(Family family, int operation, void* object, H5I_type_t type, const Native& native) noexcept {
    const Barrier barrier = barrier_for(family, operation);
    if (barrier.effect == Effect::kNone) return native();
    std::vector<catalog::DatasetPtr> reached;
    if (!attempt([&](dataset::Context& state) { reached = before(state, barrier, state.object(object, type)); })) {
      return -1;
    }
    const herr_t status = native();
    after(barrier, reached);
    return status;
  }

  // Runs H5Drefresh or H5Orefresh of the dataset `id` behind its barrier.
  template <typename Native>
  herr_t refresh(Family family, int operation, void* object, hid_t id, const Native& native) noexcept {
    dataset::Reopening reopening;
    if (!attempt([&](dataset::Context& state) { reopening.before_refresh(state, object, id); })) return -1;
    const herr_t status = forward(family, operation, object, H5I_DATASET, native);
    if (status >= 0 && context) reopening.finish(*context);
    return status;
  }

  [[nodiscard]] const H5VL_class_t& native() const { return library.native; }

  void* handle;
  host::Library library;
  H5VL_class_t overlay{};
  host::ErrorClass errors;
  Activity activity;
  dataset::GroupPrefetcher groups;
  std::atomic<bool> has_deferred_writes{false};
  std::unique_ptr<dataset::Context> context;  // from the first file open until the library closes
  std::unique_ptr<driver::Driver> driver;     // from the first file open, under reclaim=on
};

}  // namespace h5jet::vol
