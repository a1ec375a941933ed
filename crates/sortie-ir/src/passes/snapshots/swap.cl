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
  u32 x0; u32 x1; u32 x2; u32 x3; u32 v24; bool v25; u32 v8; bool v10;
  u32 v11; bool v12; u32 v13; u32 v15; u32 v16; u32 v17; bool v18; u32 v20;
  u32 v21; u32 v0; u32 v2; u32 v3; u32 v5; u32 v26; u32 v27; u64 v28;
  u64 v30; u64 v31; u32 v32; u32 v34; u32 v35; u32 v37; u32 v38; u32 v39;
  u32 v40; u32 v41; u32 v43; u32 v44; u32 v45; u32 v46; u32 v47; bool v48;
  u32 v49; u32 v50;
  x0 = 0;
  x1 = 0;
  x2 = 0;
  x3 = 0;
  m3 = 0u;
  m4 = (u64)0u;
  AT(LOCAL, u128, m5, 0u) = words(0u, 0u, 0u, 0u);
  group_barrier();
  v24 = m3;
  v25 = v24 == 0u;
  if (v25) {
      v8 = AT(const PRIVATE, u32, m1, 28u);
      v10 = v8 != 0u;
      if (v10) {
        v11 = AT(const PRIVATE, u32, m1, 28u);
        v12 = v11 != 0u;
        v13 = v12 ? v11 : v8;
        v15 = v13 * 8u;
        v16 = AT(GLOBAL, u32, m2, v15);
        v17 = 0u | v16;
        v18 = v17 != 0u;
        if (v18) {
          v20 = AT(const PRIVATE, u32, m1, 16u);
          v21 = v20 * 8u;
          AT(GLOBAL, u64, m2, v21) = (u64)18446744073709551615u;
          m3 = 1u;
          goto after0;
        }
      }
      v0 = LANE;
      v2 = v0 * 4u;
      x0 = v2;
      v3 = AT(GLOBAL, u32, m0, v2);
      x1 = v3;
      v5 = v0 ^ 1u;
      x2 = v5;
    after0:;
  }
  v26 = x1;
  v27 = x2;
  v28 = m4;
  v30 = v28 + (u64)1u;
  m4 = v30;
  v31 = v30 & (u64)1u;
  v32 = (u32)v31;
  v34 = v32 * 256u;
  v35 = LANE;
  v37 = v35 & 4294967264u;
  v38 = v35 * 4u;
  v39 = v34 + v38;
  v40 = v37 * 4u;
  v41 = v34 + v40;
  AT(LOCAL, u32, m6, v39) = v26;
  group_barrier();
  v43 = v27 & 31u;
  v44 = v43 * 4u;
  v45 = v41 + v44;
  v46 = AT(LOCAL, u32, m6, v45);
  x3 = v46;
  group_barrier();
  v47 = m3;
  v48 = v47 == 0u;
  if (v48) {
      v49 = x0;
      v50 = x3;
      AT(GLOBAL, u32, m0, v49) = v50;
  }
}
