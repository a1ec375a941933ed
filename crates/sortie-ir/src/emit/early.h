// A load through a restricted pointer could be moved ahead of the wait.
#undef RESTRICT
#define RESTRICT
// The pause all but never happens. Testing for it brings the arguments into the cache meanwhile.
template <class Block> static __device__ __forceinline__ void take_turn(const Block& block) {
  asm volatile("griddepcontrol.launch_dependents;" ::: "memory");
  u64 mixed = 0;
  for (u32 word = 0; word < sizeof block / 8 && word < 32; word += 2) mixed ^= block.word[word];
  if (mixed == 0x9e3779b97f4a7c15) asm volatile("nanosleep.u32 1;" ::: "memory");
  asm volatile("griddepcontrol.wait;" ::: "memory");
}
