#include "connector/dataset/native_io.h"

#include "connector/dataset/room.h"

namespace h5jet::dataset {

void NativeIo::before_native_transfer(const Request& request, Reason /*reason*/) {
  if (request.direction == Direction::kRead) return;
  if (!context_.write_behind().empty()) secure_room_before_native_write(context_, file_, request);
  file_.writes.note_write();
}

}  // namespace h5jet::dataset
