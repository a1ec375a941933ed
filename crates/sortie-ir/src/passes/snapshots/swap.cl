KERNEL(64) void sortie_example(
    GLOBAL u8* start0, u64 offset0,
    GLOBAL u8* start2, u64 offset2,
    const IN_PLACE Block block) {
  SHARED u128 shared5[1];
  LOCAL u8* m5 = (LOCAL u8*)shared5;
  SHARED u128 shared6[32];
  LOCAL u8* m6 = (LOCAL u8*)shared6;
  GLOBAL u8* m0 = start0 + offset0;
  const PRIVATE u8* m1 = (const PRIVATE u8*)&block;
  GLOBAL u8* m2 = start2 + offset2;
  u32 m3 = 0;
  u64 m4 = 0;
  u32 x0 = 0;
  u32 x1 = 0;
  u32 x2 = 0;
  u32 x3 = 0;
  m4 = (u64)0u;
  AT(LOCAL, u128, m5, 0u) = words(0u, 0u, 0u, 0u);
  m3 = 0u;
  group_barrier();
  const u32 v24 = m3;
  const bool v25 = v24 == 0u;
  if (v25) {
      const u32 v8 = AT(const PRIVATE, u32, m1, 24u);
      const bool v10 = v8 != 0u;
      if (v10) {
        const u32 v11 = AT(const PRIVATE, u32, m1, 24u);
        const bool v12 = v11 != 0u;
        const u32 v13 = v12 ? v11 : v8;
        const u32 v15 = v13 * 8u;
        const u32 v16 = AT(GLOBAL, u32, m2, v15);
        const u32 v17 = 0u | v16;
        const bool v18 = v17 != 0u;
        if (v18) {
          const u32 v20 = AT(const PRIVATE, u32, m1, 16u);
          const u32 v21 = v20 * 8u;
          AT(GLOBAL, u64, m2, v21) = (u64)18446744073709551615u;
          m3 = 1u;
          goto after0;
        }
      }
      const u32 v0 = LANE;
      const u32 v2 = v0 * 4u;
      x0 = v2;
      const u32 v3 = AT(GLOBAL, u32, m0, v2);
      x1 = v3;
      const u32 v5 = v0 ^ 1u;
      x2 = v5;
    after0:;
  }
  const u32 v26 = x1;
  const u32 v27 = x2;
  const u64 v28 = m4;
  const u64 v30 = v28 + (u64)1u;
  m4 = v30;
  const u64 v31 = v30 & (u64)1u;
  const u32 v32 = (u32)v31;
  const u32 v34 = v32 * 256u;
  const u32 v35 = LANE;
  const u32 v37 = v35 & 4294967264u;
  const u32 v38 = v35 * 4u;
  const u32 v39 = v34 + v38;
  const u32 v40 = v37 * 4u;
  const u32 v41 = v34 + v40;
  AT(LOCAL, u32, m6, v39) = v26;
  group_barrier();
  const u32 v43 = v27 & 31u;
  const u32 v44 = v43 * 4u;
  const u32 v45 = v41 + v44;
  const u32 v46 = AT(LOCAL, u32, m6, v45);
  x3 = v46;
  group_barrier();
  const u32 v47 = m3;
  const bool v48 = v47 == 0u;
  if (v48) {
      const u32 v49 = x0;
      const u32 v50 = x3;
      AT(GLOBAL, u32, m0, v49) = v50;
  }
}
