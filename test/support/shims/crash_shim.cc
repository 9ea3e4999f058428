// Preloaded, this kills the process at a chosen call that changes a file, or fails that call.
#include <dlfcn.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>

namespace {

constexpr int kCrashed = 77;

int calls_left = -1;
bool counting = false;
bool crashes = true;
const char* struck = "";

bool strikes(const char* name) {
  if (!counting || calls_left-- != 0) return false;
  struck = name;
  return true;
}

int fail() {
  if (crashes) _exit(kCrashed);
  errno = EIO;
  return -1;
}

template <typename Result, typename... Arguments>
Result real(const char* name, Arguments... arguments) {
  return reinterpret_cast<Result (*)(Arguments...)>(dlsym(RTLD_NEXT, name))(arguments...);
}

template <typename... Arguments>
int step(const char* name, Arguments... arguments) {
  return strikes(name) ? fail() : real<int>(name, arguments...);
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

void plan_fault(int call, bool crash) {
  calls_left = call;
  crashes = crash;
}
void count_calls(bool on) { counting = on; }
const char* struck_call() { return struck; }

// Half of a write arrives, unless it is so short that it lies in one sector, as a superblock does.
ssize_t pwrite(int file, const void* bytes, std::size_t size, off_t offset) {
  if (!strikes("pwrite")) return real<ssize_t>("pwrite", file, bytes, size, offset);
  if (offset != 0) real<ssize_t>("pwrite", file, bytes, size / 2, offset);
  return fail();
}
ssize_t pwrite64(int file, const void* bytes, std::size_t size, off_t offset) {
  return pwrite(file, bytes, size, offset);
}
int ftruncate(int file, off_t size) noexcept { return step("ftruncate", file, size); }
int ftruncate64(int file, off_t size) noexcept { return ftruncate(file, size); }
int fdatasync(int file) { return step("fdatasync", file); }
int fallocate(int file, int mode, off_t offset, off_t size) { return step("fallocate", file, mode, offset, size); }
int fsetxattr(int file, const char* name, const void* value, std::size_t size, int flags) {
  return step("fsetxattr", file, name, value, size, flags);
}
}
#pragma GCC visibility pop
