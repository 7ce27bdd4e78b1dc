// Loads the library in argv[1], and stands in for the CUDA runtime: it writes each registered container to stdout.
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

struct container { uint32_t magic; uint16_t version, header_size; uint64_t body_size; };
struct wrapper { uint32_t magic, version; const struct container *container; void *unused; };

void **__cudaRegisterFatBinary(const struct wrapper *wrapper) {
  const struct container *container = wrapper->container;
  if (wrapper->magic != 0x466243B1 || container->magic != 0xBA55ED50) abort();
  fwrite(container, 1, container->header_size + container->body_size, stdout);
  return NULL;
}

int main(int argc, char **argv) {
  void *library = dlopen(argv[argc - 1], RTLD_NOW);
  if (!library) {
    fprintf(stderr, "%s\n", dlerror());
    return 1;
  }
  int (*compute_answer)(void) = (int (*)(void))dlsym(library, "compute_answer");
  return compute_answer() == 42 ? 0 : 2;
}
