// Operations on integers that WGSL lacks.

fn swap_bytes(x: u32) -> u32 {
  return (((x << 8u) | (x >> 24u)) & 0x00ff00ffu) | (((x << 24u) | (x >> 8u)) & 0xff00ff00u);
}

// NVIDIA's compiler turns a clamped sum or difference into a saturating one, and does that in 32 bits
// even if it has 64. So it is shown only halves.
fn add_u64(a: u64, b: u64) -> u64 {
  let low = u32(a) + u32(b);
  return u64(low) | (u64(u32(a >> 32u) + u32(b >> 32u) + u32(low < u32(a))) << 32u);
}

fn sub_u64(a: u64, b: u64) -> u64 {
  let high = u32(a >> 32u) - u32(b >> 32u) - u32(u32(a) < u32(b));
  return u64(u32(a) - u32(b)) | (u64(high) << 32u);
}

// The upper half of a product, from the products of halves. `U` is as wide as `F`.
fn high_F(a: U, b: U) -> U {
  let half = BITS / 2u;
  let mask = (U(1) << half) - U(1);
  let first = (a >> half) * (b & mask) + (((a & mask) * (b & mask)) >> half);
  let second = (a & mask) * (b >> half) + (first & mask);
  return (a >> half) * (b >> half) + (first >> half) + (second >> half);
}

fn leading_zeros_f32(x: u32) -> u32 {
  return countLeadingZeros(x);
}

fn leading_zeros_f64(x: u64) -> u32 {
  let high = u32(x >> 32u);
  return select(countLeadingZeros(high), 32u + countLeadingZeros(u32(x)), high == 0u);
}
