#include <stdio.h>

int lib(void);

char zeroed[3 << 20];

int main(int argc, char **argv) {
  printf("%d\n", lib() + zeroed[0] + zeroed[sizeof zeroed - argc]);
  return 0;
}
