extern "C" int answer(void);

static thread_local int calls;
static char zeroed[1 << 16];

__attribute__((noinline)) static void raise() { throw answer() + zeroed[calls++]++; }

// Unwinding works only if the loader reports the correct program headers.
extern "C" int lib(void) {
  try {
    raise();
  } catch (int value) {
    return value;
  }
  return -1;
}
