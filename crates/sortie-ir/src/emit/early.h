// A load through a restricted pointer could be moved ahead of the wait.
#undef RESTRICT
#define RESTRICT
#define take_turn() asm volatile("griddepcontrol.wait;" ::: "memory")
