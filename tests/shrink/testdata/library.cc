// Registers three containers as nvcc's host code does. With -DPINNED=N, an instruction addresses container N instead of
// a relocation. The exception reads the unwind tables, which GNU ld puts after the containers.
#include <stdint.h>

#define DEFINE_CONTAINER(n)                                                                                      \
  asm(".pushsection .nv_fatbin, \"a\"\n.balign 8\nfatbinData" #n ":\n.incbin \"container" #n ".bin\"\n.popsection"); \
  extern "C" __attribute__((visibility("hidden"))) const char fatbinData##n[];                                   \
  static const Wrapper wrapper##n __attribute__((section(".nvFatBinSegment"), aligned(8), used)) = {             \
      0x466243B1, 1, PINNED == n ? "" : fatbinData##n, nullptr};

#define REGISTER_CONTAINER(n)                                          \
  if (PINNED == n) {                                                   \
    Wrapper local = {0x466243B1, 1, nullptr, nullptr};                 \
    local.container = fatbinData##n;                                   \
    __cudaRegisterFatBinary(&local);                                   \
  } else {                                                             \
    __cudaRegisterFatBinary(&wrapper##n);                              \
  }

struct Wrapper { uint32_t magic, version; const char *container; void *unused; };
extern "C" void **__cudaRegisterFatBinary(const Wrapper *);

DEFINE_CONTAINER(0)
DEFINE_CONTAINER(1)
DEFINE_CONTAINER(2)

__attribute__((constructor)) static void register_containers() {
  REGISTER_CONTAINER(0)
  REGISTER_CONTAINER(1)
  REGISTER_CONTAINER(2)
}

static thread_local int base = 40;
static const char *volatile digits = "0123";

extern "C" int compute_answer() {
  try {
    throw digits[2] - '0';
  } catch (int thrown) {
    return base + thrown;
  }
}
