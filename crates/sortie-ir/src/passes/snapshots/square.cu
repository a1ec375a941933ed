KERNEL(256) void sortie_example(
    GLOBAL u8* RESTRICT m0,
    GLOBAL u8* RESTRICT m2,
    const IN_PLACE Block block) {
  const PRIVATE u8* m1 = (const PRIVATE u8*)&block;
  u32 v32 = AT(const PRIVATE, u32, m1, 28u);
  bool v33 = v32 != 0u;
  if (v33) {
    u32 v34 = AT(const PRIVATE, u32, m1, 28u);
    bool v35 = v34 != 0u;
    u32 v36 = v35 ? v34 : v32;
    u32 v37 = v36 * 8u;
    u32 v38 = AT(GLOBAL, u32, m2, v37);
    u32 v39 = 0u | v38;
    bool v40 = v39 != 0u;
    if (unlikely(v40)) {
      u32 v42 = AT(const PRIVATE, u32, m1, 16u);
      u32 v43 = v42 * 8u;
      AT(GLOBAL, u64, m2, v43) = (u64)18446744073709551615u;
      return;
    }
  }
  u32 v16 = AT(const PRIVATE, u32, m1, 24u);
  u32 v17 = AT(const PRIVATE, u32, m1, 8u);
  u64 v18 = GROUP;
  u32 v19 = (u32)v18;
  u32 v20 = v17 + v19;
  u32 v21 = v20 * v16;
  u32 v22 = LANE;
  u32 v23 = v21 + v22;
  u32 v25 = AT(const PRIVATE, u32, m1, 0u);
  bool v26 = v23 < v25;
  u32 v27 = LANE;
  u32 v28 = AT(const PRIVATE, u32, m1, 24u);
  bool v29 = v27 < v28;
  bool v30 = v26 & v29;
  if (v30) {
    u32 v6 = AT(const PRIVATE, u32, m1, 24u);
    u32 v8 = AT(const PRIVATE, u32, m1, 8u);
    u64 v9 = GROUP;
    u32 v10 = (u32)v9;
    u32 v11 = v8 + v10;
    u32 v12 = v11 * v6;
    u32 v13 = LANE;
    u32 v14 = v12 + v13;
    u64 v15 = (u64)v14;
    u64 v0 = v15;
    u64 v2 = v0 * (u64)8u;
    f64 v3 = AT(GLOBAL, f64, m0, v2);
    f64 v4 = v3 * v3;
    AT(GLOBAL, f64, m0, v2) = v4;
  }
}
