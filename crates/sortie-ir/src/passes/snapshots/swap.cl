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
  const u32 v23 = m3;
  const bool v24 = v23 == 0u;
  if (v24) {
      const u32 v8 = AT(const PRIVATE, u32, m1, 20u);
      const bool v10 = v8 != 0u;
      if (v10) {
        const bool v11 = v8 != 0u;
        const u32 v12 = v11 ? v8 : v8;
        const u32 v14 = v12 * 8u;
        const u32 v15 = AT(GLOBAL, u32, m2, v14);
        const u32 v16 = 0u | v15;
        const bool v17 = v16 != 0u;
        if (v17) {
          const u32 v19 = AT(const PRIVATE, u32, m1, 16u);
          const u32 v20 = v19 * 8u;
          AT(GLOBAL, u64, m2, v20) = (u64)18446744073709551615u;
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
  const u32 v25 = x1;
  const u32 v26 = x2;
  const u64 v27 = m4;
  const u64 v29 = v27 + (u64)1u;
  m4 = v29;
  const u64 v30 = v29 & (u64)1u;
  const u32 v31 = (u32)v30;
  const u32 v33 = v31 * 256u;
  const u32 v34 = LANE;
  const u32 v36 = v34 & 4294967264u;
  const u32 v37 = v34 * 4u;
  const u32 v38 = v33 + v37;
  const u32 v39 = v36 * 4u;
  const u32 v40 = v33 + v39;
  AT(LOCAL, u32, m6, v38) = v25;
  group_barrier();
  const u32 v42 = v26 & 31u;
  const u32 v43 = v42 * 4u;
  const u32 v44 = v40 + v43;
  const u32 v45 = AT(LOCAL, u32, m6, v44);
  x3 = v45;
  group_barrier();
  const u32 v46 = m3;
  const bool v47 = v46 == 0u;
  if (v47) {
      const u32 v48 = x0;
      const u32 v49 = x3;
      AT(GLOBAL, u32, m0, v48) = v49;
  }
}
