KERNEL(64) void sortie_example(
    GLOBAL u8* m0,
    GLOBAL u8* m2,
    const IN_PLACE Block block) {
  const PRIVATE u8* m1 = (const PRIVATE u8*)&block;
  u32 m3 = 0;
  u64 m4 = 0;
  u64 m5 = 0;
  u64 m6 = 0;
  u32 v94 = AT(const PRIVATE, u32, m1, 28u);
  bool v95 = v94 != 0u;
  if (v95) {
    u32 v96 = AT(const PRIVATE, u32, m1, 28u);
    bool v97 = v96 != 0u;
    u32 v98 = v97 ? v96 : v94;
    u32 v99 = v98 * 8u;
    u32 v100 = AT(GLOBAL, u32, m2, v99);
    u32 v101 = 0u | v100;
    bool v102 = v101 != 0u;
    if (unlikely(v102)) {
      u32 v103 = AT(const PRIVATE, u32, m1, 16u);
      u32 v104 = v103 * 8u;
      AT(GLOBAL, u64, m2, v104) = (u64)18446744073709551615u;
      return;
    }
  }
  u32 v0 = LANE;
  u32 v2 = v0 * 4u;
  u32 v3 = AT(GLOBAL, u32, m0, v2);
  bool v5 = v3 == 0u;
  if (unlikely(v5)) {
    u32 v12 = AT(const PRIVATE, u32, m1, 8u);
    u64 v13 = GROUP;
    u32 v14 = (u32)v13;
    u32 v15 = v12 + v14;
    u32 v16 = v15 * 64u;
    u32 v17 = LANE;
    u32 v18 = v16 + v17;
    u64 v19 = (u64)v18;
    m4 = v19;
    u32 v106 = AT(const PRIVATE, u32, m1, 16u);
    u32 v107 = v106 * 8u;
    m3 = v107;
    m5 = (u64)8589934599u;
    u64 v108 = (u64)v3;
    m6 = v108;
    f0(m2, m3, m4, m5, m6);
    return;
  }
  u32 v7 = v0 ^ 1u;
  u64 v21 = ballot_word(0xffffffffu, true);
  bool v23 = v21 != (u64)4294967295u;
  if (unlikely(v23)) {
    return;
  }
  u32 v8 = shuffle_word(0xffffffffu, (u32)v3, v7);
  bool v24 = count_lanes() != 64;
  if (unlikely(v24)) {
    return;
  }
  AT(GLOBAL, u32, m0, v2) = v8;
}
