// A switch for the whole process that sends every read and write to the native connector.
#pragma once

namespace h5jet::dataset {

// These are safe from any thread. They nest: h5jet is disabled until each beginning has had its end.
void begin_disabled() noexcept;
void end_disabled() noexcept;  // does nothing if h5jet is not disabled
bool is_disabled() noexcept;

}  // namespace h5jet::dataset
