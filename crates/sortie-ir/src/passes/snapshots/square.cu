KERNEL(256) void sortie_example(
    GLOBAL u8* RESTRICT m0,
    GLOBAL u8* RESTRICT m2,
    const IN_PLACE Block block) {
  const PRIVATE u8* m1 = (const PRIVATE u8*)&block;
  const u32 v36 = AT(const PRIVATE, u32, m1, 20u);
  const bool v37 = v36 != 0u;
  if (v37) {
    const bool v38 = v36 != 0u;
    const u32 v39 = v38 ? v36 : v36;
    const u32 v40 = v39 * 8u;
    const u32 v41 = AT(GLOBAL, u32, m2, v40);
    const u32 v42 = 0u | v41;
    const bool v43 = v42 != 0u;
    if (unlikely(v43)) {
      const u32 v45 = AT(const PRIVATE, u32, m1, 16u);
      const u32 v46 = v45 * 8u;
      AT(GLOBAL, u64, m2, v46) = (u64)18446744073709551615u;
      return;
    }
  }
  const u32 v6 = AT(const PRIVATE, u32, m1, 8u);
  const u64 v7 = GROUP;
  const u32 v8 = (u32)v7;
  const u32 v9 = v6 + v8;
  const u32 v11 = v9 * 512u;
  const u32 v12 = LANE;
  const u32 v14 = v12 * 2u;
  const u32 v15 = v11 + v14;
  const u32 v17 = AT(const PRIVATE, u32, m1, 0u);
  const u32 v19 = v15 + 1u;
  {
    u32 x0 = 0;
    {
      const bool v20 = v17 <= v19;
      if (v20) {
        goto after1;
      }
      const u64 v21 = (u64)v15;
      const u64 v22 = (u64)v19;
      const u64 v23 = v21 * (u64)8u;
      const u64 v24 = v22 * (u64)8u;
      const u128 v48 = AT(GLOBAL, u128, m0, v23);
      const u64 v49 = (u64)v48.y << 32 | v48.x;
      const f64 v50 = make_f64(v49);
      const f64 v25 = v50;
      const u128 v52 = words(v48.z, v48.w, 0, 0);
      const u64 v53 = (u64)v52.y << 32 | v52.x;
      const f64 v54 = make_f64(v53);
      const f64 v26 = v54;
      const f64 v27 = v25 * v25;
      const f64 v28 = v26 * v26;
      const u64 v55 = bits_f64(v27);
      const u128 v56 = words((u32)v55, (u32)((u64)v55 >> 32), 0, 0);
      const u64 v57 = bits_f64(v28);
      const u128 v58 = words((u32)v57, (u32)((u64)v57 >> 32), 0, 0);
      const u128 v59 = words(0, 0, v58.x, v58.y);
      const u128 v60 = words(v56.x | v59.x, v56.y | v59.y, v56.z | v59.z, v56.w | v59.w);
      AT(GLOBAL, u128, m0, v23) = v60;
      goto after0;
    }
    after1:;
    x0 = v15;
    for (;;) {{
      const u32 v29 = x0;
      const bool v30 = v17 <= v29;
      const bool v31 = v19 < v29;
      const bool v32 = v30 | v31;
      if (v32) {
        goto after0;
      }
      const u64 v33 = (u64)v29;
      {
        const u64 v0 = (u64)v33;
        const u64 v2 = v0 * (u64)8u;
        const f64 v3 = AT(GLOBAL, f64, m0, v2);
        const f64 v4 = v3 * v3;
        AT(GLOBAL, f64, m0, v2) = v4;
      }
      const u32 v34 = v29 + 1u;
      x0 = v34;
    }}
  }
  after0:;
}
