#pragma once

namespace h5jet {

// Makes this process end with status 74 (EX_IOERR) if it would exit with 0. An exit handler may call this too.
void fail_at_exit() noexcept;

}  // namespace h5jet
