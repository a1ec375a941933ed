KERNEL(256) void sortie_example(
    GLOBAL u8* RESTRICT m0,
    GLOBAL u8* RESTRICT m2,
    const IN_PLACE Block block) {
  const PRIVATE u8* m1 = (const PRIVATE u8*)&block;
  const u32 v26 = AT(const PRIVATE, u32, m1, 24u);
  const bool v27 = v26 != 0u;
  if (v27) {
    const u32 v28 = AT(const PRIVATE, u32, m1, 24u);
    const bool v29 = v28 != 0u;
    const u32 v30 = v29 ? v28 : v26;
    const u32 v31 = v30 * 8u;
    const u32 v32 = AT(GLOBAL, u32, m2, v31);
    const u32 v33 = 0u | v32;
    const bool v34 = v33 != 0u;
    if (unlikely(v34)) {
      const u32 v36 = AT(const PRIVATE, u32, m1, 16u);
      const u32 v37 = v36 * 8u;
      AT(GLOBAL, u64, m2, v37) = (u64)18446744073709551615u;
      return;
    }
  }
  const u32 v15 = AT(const PRIVATE, u32, m1, 8u);
  const u64 v16 = GROUP;
  const u32 v17 = (u32)v16;
  const u32 v18 = v15 + v17;
  const u32 v19 = v18 * 256u;
  const u32 v20 = LANE;
  const u32 v21 = v19 + v20;
  const u32 v23 = AT(const PRIVATE, u32, m1, 0u);
  const bool v24 = v21 < v23;
  if (v24) {
    const u32 v6 = AT(const PRIVATE, u32, m1, 8u);
    const u64 v7 = GROUP;
    const u32 v8 = (u32)v7;
    const u32 v9 = v6 + v8;
    const u32 v11 = v9 * 256u;
    const u32 v12 = LANE;
    const u32 v13 = v11 + v12;
    const u64 v14 = (u64)v13;
    const u64 v0 = v14;
    const u64 v2 = v0 * (u64)8u;
    const f64 v3 = AT(GLOBAL, f64, m0, v2);
    const f64 v4 = v3 * v3;
    AT(GLOBAL, f64, m0, v2) = v4;
  }
}
