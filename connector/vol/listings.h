// Shows the GroupPrefetcher how a program goes through groups.
#pragma once

#include "connector/vol/callbacks.h"

namespace h5jet::vol {

// Without an order, the links are only counted. Null unless a recursive listing is crawled.
std::shared_ptr<dataset::Visit> before_listing(Connector& c, void* object, Location location,
                                               std::optional<host::LinkOrder> order,
                                               bool measures_indexes = false) noexcept;

// For a call that may take a link by its number. The first link begins a listing.
void before_indexing(Connector& c, void* object, Location location) noexcept;

inline void note_opened(Connector& c, void* opened, H5I_type_t type) noexcept {
  if (opened == nullptr || !c.groups.is_active()) return;
  c.attempt([&](dataset::Context& context) { c.groups.opened(context, context.object(opened, type)); });
}

// For the scope of H5Ovisit or H5Lvisit, puts itself before the program's callback, so that the crawl goes on for as
// long as the visit does.
template <typename Info>
class VisitProgress {
 public:
  using Callback = herr_t (*)(hid_t, const char*, const Info*, void*);

  VisitProgress(std::shared_ptr<dataset::Visit> visit, Callback& callback, void*& data) noexcept
      : visit_(std::move(visit)), callback_slot_(callback), data_slot_(data), callback_(callback), data_(data) {
    if (!visit_) return;
    callback_slot_ = step;
    data_slot_ = this;
  }
  VisitProgress(const VisitProgress&) = delete;
  VisitProgress& operator=(const VisitProgress&) = delete;
  ~VisitProgress() {
    callback_slot_ = callback_;
    data_slot_ = data_;
    if (visit_) visit_->end();
  }

 private:
  static herr_t step(hid_t group, const char* name, const Info* info, void* progress) {
    const auto& self = *static_cast<const VisitProgress*>(progress);
    self.visit_->note_object();
    return self.callback_(group, name, info, self.data_);
  }

  const std::shared_ptr<dataset::Visit> visit_;
  Callback& callback_slot_;
  void*& data_slot_;
  const Callback callback_;
  void* const data_;
};

}  // namespace h5jet::vol
