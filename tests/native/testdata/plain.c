int answer(void) { return 7; }
