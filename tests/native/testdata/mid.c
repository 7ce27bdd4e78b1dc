int answer(void);

/* Linkers store this name as the suffix of a search path such as /opt/lib. */
int lib(void) { return answer(); }
