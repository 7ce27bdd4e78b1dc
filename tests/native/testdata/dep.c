/* Two versions of one symbol: a caller gets 42 only while its Verneed entry is intact. */
int old_answer(void) { return 1; }
int new_answer(void) { return 42; }
__asm__(".symver old_answer, answer@DEP_1");
__asm__(".symver new_answer, answer@@DEP_2");
