#define device_fence() asm volatile("membar.gl;" ::: "memory")
#define subgroup_barrier(mask) asm volatile("bar.warp.sync %0;" :: "r"(mask) : "memory")
static inline u32 reverse_u32(u32 x) {
  asm("brev.b32 %0, %0;" : "+r"(x));
  return x;
}
static inline u32 opaque(u32 x) {
  asm("mov.b32 %0, %0;" : "+r"(x));
  return x;
}
static inline u32 count_lanes(void) {
  u32 n;
  asm volatile("{ .reg .pred p; setp.eq.u32 p, 0, 0; bar.red.popc.u32 %0, 0, p; }" : "=r"(n) :: "memory");
  return n;
}
static inline u32 shuffle_word(u32 mask, u32 x, u32 lane) {
  asm volatile("shfl.sync.idx.b32 %0, %0, %1, 31, %2;" : "+r"(x) : "r"(lane), "r"(mask));
  return x;
}
static inline u32 ballot_word(u32 mask, u32 x) {
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %0, 0; vote.sync.ballot.b32 %0, p, %1; }" : "+r"(x) : "r"(mask));
  return x;
}
