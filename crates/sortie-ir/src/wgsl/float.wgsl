// The exact operations on floats. WGSL promises nothing of a NaN, an infinity, a subnormal number
// or the sign of a zero, so those are told and made by their bits.

// A float that the driver cannot see.
fn hide_F(bits: U) -> F {
  return bitcast<F>(bits ^ U(zero));
}

// These three round once, and the driver cannot rewrite them.
fn add_F(a: F, b: F) -> F {
  return fma(a, hide_F(ONE), b);
}

fn sub_F(a: F, b: F) -> F {
  return fma(b, hide_F(SIGN | ONE), a);
}

fn mul_F(a: F, b: F) -> F {
  return fma(a, b, hide_F(SIGN));
}

fn size_F(x: F) -> U {
  return bitcast<U>(x) & ~SIGN;
}

fn sign_F(x: F) -> U {
  return bitcast<U>(x) & SIGN;
}

// Changes the sign of `x` if the bit is set.
fn flip_F(x: F, bit: U) -> F {
  return bitcast<F>(bitcast<U>(x) ^ bit);
}

fn is_nan_F(x: F) -> bool {
  return size_F(x) > INFINITY;
}

// Whether it is finite and not zero.
fn is_ordinary_F(x: F) -> bool {
  return size_F(x) - U(1) < INFINITY - U(1);
}

// Whether its products and quotients with its like are far from the ends of the range.
fn is_moderate_F(x: F) -> bool {
  return (abs(x) > SMALL) & (abs(x) < LARGE);
}

fn neg_F(x: F) -> F {
  return flip_F(x, SIGN);
}

fn abs_F(x: F) -> F {
  return bitcast<F>(size_F(x));
}

fn min_F(a: F, b: F) -> F {
  return min(select(a, b, is_nan_F(a)), select(b, a, is_nan_F(b)));
}

fn max_F(a: F, b: F) -> F {
  return max(select(a, b, is_nan_F(a)), select(b, a, is_nan_F(b)));
}

fn copysign_F(size: F, like: F) -> F {
  return bitcast<F>(size_F(size) | sign_F(like));
}

// A number of the same sign that is ordinary just if `x` is, and never subnormal.
fn class_F(x: F) -> F {
  return select(x, copysign_F(F(0.5), x), is_ordinary_F(x));
}

fn floor_F(x: F) -> F {
  return copysign_F(floor(x), x);
}

fn ceil_F(x: F) -> F {
  return copysign_F(ceil(x), x);
}

// Lavapipe has a `trunc` that leaves a large `f64` as it is.
fn trunc_F(x: F) -> F {
  return copysign_F(floor(abs(x)), x);
}

fn round_F(x: F) -> F {
  let whole = floor(abs(x));
  return copysign_F(select(whole, whole + 1.0, sub_F(abs(x), whole) >= 0.5), x);
}

fn round_ties_even_F(x: F) -> F {
  let unit = bitcast<F>(ONE + (U(FRACTION) << FRACTION));
  return copysign_F(select(x, sub_F(add_F(abs(x), unit), unit), abs(x) < unit), x);
}

// The biased exponent of an ordinary number, which is below 1 if that is subnormal.
fn exponent_F(x: F) -> i32 {
  let size = size_F(x);
  let below = i32(BITS - FRACTION) - i32(leading_zeros_F(size));
  return select(i32(size >> FRACTION), below, size < LEAST_NORMAL);
}

// The digits of an ordinary number, of which the first is at bit `FRACTION`.
fn digits_F(x: F) -> U {
  return ((size_F(x) << u32(max(1 - exponent_F(x), 0))) & (LEAST_NORMAL - U(1))) | LEAST_NORMAL;
}

// The number from 1 to 2 that has the same digits.
fn unit_F(x: F) -> F {
  return bitcast<F>((digits_F(x) - LEAST_NORMAL) | ONE);
}

// Rounds digits, of which the first is at bit `BITS - 2`, to a float with this biased exponent.
fn pack_F(sign: U, digits: U, exponent: i32) -> F {
  let shift = BITS - 2u - FRACTION + u32(max(1 - exponent, 0));
  let kept = digits >> min(shift, BITS - 1u);
  let lost = digits << (BITS - min(shift, BITS - 1u));
  let up = (shift < BITS) & ((lost | (kept & U(1))) > SIGN);
  let size = (U(max(exponent, 1) - 1) << FRACTION) + kept + U(up);
  return bitcast<F>(sign | select(size, INFINITY, exponent > 2 * BIAS));
}

// Rounds again a positive result times a power of two. `left` has the sign of what it lost before.
fn repack_F(sign: U, x: F, left: F, power: i32) -> F {
  let digits = (digits_F(x) << (BITS - 2u - FRACTION)) + U(left > 0.0) - U(left < 0.0);
  return pack_F(sign, digits, exponent_F(x) + power);
}

// An ordinary number times a power of two.
fn scale_F(x: F, power: i32) -> F {
  let exponent = i32(size_F(x) >> FRACTION);
  if (min(exponent, exponent + power) > 0) & (exponent + power <= 2 * BIAS) {
    return bitcast<F>(bitcast<U>(x) + (U(u32(power)) << FRACTION));
  }
  return pack_F(sign_F(x), digits_F(x) << (BITS - 2u - FRACTION), exponent_F(x) + power);
}

fn convert_f64(x: f32) -> f64 {
  if size_f32(x) - 1u >= 0x7fffffu {
    return f64(x);
  }
  return flip_f64(scale_f64(f64(size_f32(x)), -149), u64(sign_f32(x)) << 32u);
}

fn convert_f32(x: f64) -> f32 {
  if size_f64(x) - 1lu >= 897lu << 52u {
    return f32(x);
  }
  let digits = u32(digits_f64(x) >> 22u) | u32(u32(digits_f64(x)) << 10u != 0u);
  return pack_f32(u32(sign_f64(x) >> 32u), digits, exponent_f64(x) - 896);
}

// The first half of a number's digits.
fn upper_F(x: F) -> F {
  let spread = mul_F(x, F((1u << (FRACTION / 2u + 1u)) + 1u));
  return sub_F(spread, sub_F(spread, x));
}

// `c - a * b`, which is exact if the two nearly cancel.
fn residual_F(a: F, b: F, c: F) -> F {
  if FUSED {
    return fma(-a, b, c);
  }
  let product = mul_F(a, b);
  let x = upper_F(a);
  let y = upper_F(b);
  var error = sub_F(mul_F(x, y), product);
  error = add_F(add_F(error, mul_F(x, sub_F(b, y))), mul_F(sub_F(a, x), y));
  return sub_F(sub_F(c, product), add_F(error, mul_F(sub_F(a, x), sub_F(b, y))));
}

// The quotient of moderate numbers: the device's estimate, corrected by what it leaves over.
fn quotient_F(a: F, b: F) -> F {
  let estimate = hide_F(ONE) / b;
  let inverse = fma(residual_F(b, estimate, F(1.0)), estimate, estimate);
  var q = mul_F(a, inverse);
  q = fma(residual_F(b, q, a), inverse, q);
  if FUSED & (BITS == 32u) {
    return q;
  }
  q = fma(residual_F(b, q, a), inverse, q);
  let left = residual_F(b, q, a);
  let next = bitcast<F>(bitcast<U>(q) + select(~U(0), U(1), sign_F(left) == sign_F(a)));
  return select(q, next, abs(residual_F(b, next, a)) < abs(left));
}

fn div_F(a: F, b: F) -> F {
  if is_moderate_F(a) & is_moderate_F(b) {
    return quotient_F(a, b);
  }
  let sign = sign_F(a) ^ sign_F(b);
  if !(is_ordinary_F(a) & is_ordinary_F(b)) {
    let undefined = is_nan_F(a) | is_nan_F(b) | (size_F(a) == size_F(b));
    return bitcast<F>(select(sign | select(U(0), INFINITY, size_F(a) > size_F(b)), NAN, undefined));
  }
  let q = quotient_F(unit_F(a), unit_F(b));
  return repack_F(sign, q, residual_F(unit_F(b), q, unit_F(a)), exponent_F(a) - exponent_F(b));
}

// The square root of a moderate number.
fn root_F(x: F) -> F {
  let inverse = inverseSqrt(x);
  let half = mul_F(inverse, F(0.5));
  var root = mul_F(x, inverse);
  root = fma(residual_F(root, root, x), half, root);
  if FUSED & (BITS == 32u) {
    return root;
  }
  root = fma(residual_F(root, root, x), half, root);
  root = fma(residual_F(root, root, x), half, root);
  // The right root has `x` between its products with its two neighbours.
  let above = bitcast<F>(bitcast<U>(root) + U(1));
  let below = bitcast<F>(bitcast<U>(root) - U(1));
  let lower = select(below, root, residual_F(root, below, x) > 0.0);
  return select(lower, above, residual_F(root, above, x) > 0.0);
}

fn sqrt_F(x: F) -> F {
  if (x > SMALL) & (x < LARGE) {
    return root_F(x);
  }
  if bitcast<U>(x) - U(1) >= INFINITY - U(1) {
    return bitcast<F>(select(bitcast<U>(x), NAN, bitcast<U>(x) > SIGN));
  }
  let power = exponent_F(x) - BIAS;
  let root = root_F(mul_F(unit_F(x), F(1 + (power & 1))));
  return bitcast<F>(bitcast<U>(root) + (U(u32(power >> 1u)) << FRACTION));
}

fn rem_F(a: F, b: F) -> F {
  if (size_F(a) >= INFINITY) | is_nan_F(b) | (size_F(b) == U(0)) {
    return hide_F(NAN);
  }
  if size_F(a) < size_F(b) {
    return a;
  }
  var left = digits_F(a);
  var gap = u32(exponent_F(a) - exponent_F(b));
  loop {
    let step = min(gap, BITS - 1u - FRACTION);
    left = (left << step) % digits_F(b);
    gap -= step;
    if gap == 0u { break; }
  }
  if left == U(0) {
    return bitcast<F>(sign_F(a));
  }
  let zeros = leading_zeros_F(left);
  return pack_F(sign_F(a), left << (zeros - 1u), exponent_F(b) + i32(BITS - 1u - FRACTION) - i32(zeros));
}

// Shifts a number of two halves to the right, and sets its last bit if any that was set is lost.
fn jam_F(x: vec2<U>, amount: u32) -> vec2<U> {
  var y = x;
  if amount >= BITS {
    y = vec2(x.y | U(x.x != U(0)), U(0));
  }
  let rest = min(select(amount, amount - BITS, amount >= BITS), BITS - 1u);
  let crossing = (y << vec2(1u)) << vec2(BITS - 1u - rest);
  return vec2((y.x >> rest) | crossing.y | U(crossing.x != U(0)), y.y >> rest);
}

// `a * b + c` in integers, for a device whose own rounds twice.
fn mul_add_F(a: F, b: F, c: F) -> F {
  if !(is_ordinary_F(a) & is_ordinary_F(b)) {
    let product = mul_F(class_F(a), class_F(b));
    return select(add_F(product, c), c, (size_F(product) == U(0)) & is_ordinary_F(c));
  }
  if size_F(c) >= INFINITY {
    return c;
  }
  let x = digits_F(a) << (BITS - 2u - FRACTION);
  let y = digits_F(b) << (BITS - 2u - FRACTION);
  let sign = sign_F(a) ^ sign_F(b);
  let exponent = exponent_F(a) + exponent_F(b) - BIAS;
  let top = select(max(exponent, exponent_F(c)), exponent, size_F(c) == U(0));
  let digits = select(digits_F(c) << (BITS - 4u - FRACTION), U(0), size_F(c) == U(0));
  let product = jam_F(vec2(x * y, high_F(x, y)), u32(top - exponent));
  let addend = jam_F(vec2(U(0), digits), u32(max(top - exponent_F(c), 0)));
  let leads = select((product.y > addend.y), (product.x >= addend.x), product.y == addend.y);
  let more = select(addend, product, leads);
  let less = select(product, addend, leads);
  var sum = more - less - vec2(U(0), U(more.x < less.x));
  if sign == sign_F(c) {
    sum = more + less + vec2(U(0), U(more.x + less.x < less.x));
  }
  if (sum.x | sum.y) == U(0) {
    return hide_F(U(0));
  }
  let zeros = select(leading_zeros_F(sum.y), BITS + leading_zeros_F(sum.x), sum.y == U(0));
  let first = select(sum.x << ((zeros - BITS - 1u) & (BITS - 1u)), jam_F(sum, BITS + 1u - zeros).x, zeros <= BITS);
  return pack_F(select(sign_F(c), sign, leads), first, top + 3 - i32(zeros));
}
