#include <dlfcn.h>
#include <stdio.h>

/* Returns the answer of libdep.so.1, which it loads by name at run time. */
int lib(void) {
  void *handle = dlopen("libdep.so.1", RTLD_NOW);
  if (!handle) {
    fprintf(stderr, "%s\n", dlerror());
    __builtin_exit(1);
  }
  return ((int (*)(void))dlsym(handle, "answer"))();
}
