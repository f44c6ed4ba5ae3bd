// An adapter whose every slot returns its own number. TABLES lists TABLE(name, slots) for the layout on
// trial.
#include <stdio.h>

enum { FIRST_NUMBER = 100000, THUNK_BYTES = 8 };

__asm__(".text\n"
        ".balign 8\n"
        "thunks:\n"
        ".set number, 100000\n"
        ".rept 1024\n"
        "  movl $number, %eax\n"
        "  ret\n"
        "  .balign 8\n"
        "  .set number, number + 1\n"
        ".endr\n");
extern char thunks[] __attribute__((visibility("hidden")));

static int fill(const char* name, void** table, int slots) {
  static int used;
  printf("table %s %zu %d %d\n", name, (size_t)table / sizeof *table, FIRST_NUMBER + used,
         FIRST_NUMBER + used + slots);
  for (int slot = 0; slot < slots; ++slot)
    table[slot] = thunks + THUNK_BYTES * used++;
  return 0;
}

#define TABLE(name, slots)                                                                                   \
  int urGet##name##ProcAddrTable(unsigned version, void** table) {                                           \
    return fill(#name, table, slots);                                                                        \
  }
TABLES
