// An LD_AUDIT library that changes what dlsym finds, and nothing else. So h5jet sees another HDF5 than the one that is
// loaded, while the program and HDF5 itself stay linked to the real functions.
//
//   SHIM_VERSION=2.9.0   what H5get_libversion answers
//   SHIM_MISSING=a,b     symbols that are not found
//   SHIM_FAILING=a,b     functions that return -1
#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp)
#include <link.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define EXPORT __attribute__((visibility("default")))

static unsigned version[3];

static int claim_version(unsigned* major, unsigned* minor, unsigned* release) {
  *major = version[0];
  *minor = version[1];
  *release = version[2];
  return 0;
}

static int64_t fail(void) { return -1; }

static bool is_listed(const char* variable, const char* name) {
  const size_t length = strlen(name);
  for (const char* item = getenv(variable); item != NULL; item = strchr(item, ',')) {
    if (*item == ',') ++item;
    if (strncmp(item, name, length) == 0 && (item[length] == ',' || item[length] == '\0')) return true;
  }
  return false;
}

EXPORT unsigned la_version(unsigned offered) {
  const char* text = getenv("SHIM_VERSION");
  for (int part = 0; text != NULL && *text != '\0' && part < 3; ++text) {
    if (*text == '.') {
      ++part;
    } else {
      version[part] = (10 * version[part]) + (unsigned)(*text - '0');
    }
  }
  return offered;
}

// Without LA_FLG_BINDFROM on any object, only dlsym is audited.
EXPORT unsigned la_objopen(struct link_map* object, Lmid_t space, uintptr_t* cookie) {
  (void)space, (void)cookie;
  return strstr(object->l_name, "libhdf5") != NULL ? LA_FLG_BINDTO : 0;
}

EXPORT uintptr_t la_symbind64(Elf64_Sym* symbol, unsigned index, uintptr_t* from, uintptr_t* to, unsigned* flags,
                              const char* name) {
  (void)index, (void)from, (void)to;
  if ((*flags & LA_SYMB_DLSYM) == 0) return symbol->st_value;
  if (is_listed("SHIM_MISSING", name)) return 0;
  if (is_listed("SHIM_FAILING", name)) return (uintptr_t)fail;
  if (version[0] != 0 && strcmp(name, "H5get_libversion") == 0) return (uintptr_t)claim_version;
  return symbol->st_value;
}
