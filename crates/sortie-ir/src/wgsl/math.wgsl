// The inexact functions. WGSL has none for `f64`, and allows those for `f32` errors of thousands of
// ulps. A `vec2` here is a sum whose second part corrects the first.

// The sum of a number and a smaller one.
fn sum_F(larger: F, smaller: F) -> vec2<F> {
  let sum = add_F(larger, smaller);
  return vec2(sum, sub_F(smaller, sub_F(sum, larger)));
}

fn product_F(a: vec2<F>, b: vec2<F>) -> vec2<F> {
  let product = mul_F(a.x, b.x);
  return vec2(product, fma(a.x, b.y, a.y * b.x) - residual_F(a.x, b.x, product));
}

fn total_F(x: vec2<F>) -> F {
  return add_F(x.x, x.y);
}

// Whether an odd function that starts as `x` does rounds to `x`. So it does for a NaN.
fn is_slight_F(x: F) -> bool {
  return (size_F(x) < bitcast<U>(ROOT_EPSILON)) | is_nan_F(x);
}

// `exp(x)` as `(1 + result.x + result.y) * 2^result.z`.
fn exp_parts_F(x: vec2<F>) -> vec3<F> {
  let bounded = clamp(x.x, F(-BIAS), F(BIAS));
  let power = floor(fma(bounded, LOG2_E, F(0.5)));
  let r = residual_F(power, LN_2, bounded);
  let low = select(F(0.0), x.y, abs(x.x) < F(BIAS)) - power * LN_2_LOW;
  let near = r + low;
  return vec3(r, fma(near * near, exp_series_F(near), low), power);
}

// `exp(x) * 2^more`.
fn exp_scaled_F(x: vec2<F>, more: i32) -> F {
  let parts = exp_parts_F(x);
  let sum = sum_F(F(1.0), parts.x);
  return select(scale_F(add_F(sum.x, add_F(sum.y, parts.y)), i32(parts.z) + more), x.x, is_nan_F(x.x));
}

fn exp_F(x: F) -> F {
  return exp_scaled_F(vec2(x, F(0.0)), 0);
}

fn exp2_F(x: F) -> F {
  let bounded = clamp(x, F(-2 * BIAS), F(2 * BIAS));
  let whole = floor(bounded + 0.5);
  let rest = product_F(vec2(sub_F(bounded, whole), F(0.0)), vec2(LN_2, LN_2_LOW));
  return select(exp_scaled_F(rest, i32(whole)), x, is_nan_F(x));
}

fn expm1_F(x: F) -> F {
  if (size_F(x) < bitcast<U>(SMALL * SMALL)) | is_nan_F(x) {
    return x;
  }
  if abs(x) > F(FRACTION) {
    return sub_F(exp_F(x), F(1.0));
  }
  let parts = exp_parts_F(vec2(x, F(0.0)));
  let power = scale_F(F(1.0), i32(parts.z));
  return fma(power, parts.y, add_F(mul_F(power, parts.x), sub_F(power, F(1.0))));
}

// The logarithm of an ordinary number's size, as `2 atanh(s)` with `s = (m - 1) / (m + 1)`.
fn ln_parts_F(x: F) -> vec2<F> {
  let halved = unit_F(x) > 1.41421356;
  let f = sub_F(mul_F(unit_F(x), select(F(1.0), F(0.5), halved)), F(1.0));
  let below = sum_F(F(2.0), f);
  let inverse = hide_F(ONE) / below.x;
  let first = mul_F(f, fma(residual_F(below.x, inverse, F(1.0)), inverse, inverse));
  let s = vec2(first, (residual_F(first, below.x, f) - first * below.y) * inverse);
  let square = product_F(s, s);
  let factor = sum_F(TWO_THIRDS, fma(square.x, ln_series_F(square.x), TWO_THIRDS_LOW));
  let tail = product_F(product_F(square, s), factor);
  let near = sum_F(mul_F(s.x, F(2.0)), tail.x);
  let power = F(exponent_F(x) - BIAS + i32(halved));
  let far = product_F(vec2(power, F(0.0)), vec2(LN_2, LN_2_LOW));
  let sum = sum_F(far.x, near.x);
  return sum_F(sum.x, sum.y + far.y + near.y + fma(s.y, F(2.0), tail.y));
}

// The logarithm times a factor.
fn log_F(x: F, factor: vec2<F>) -> F {
  if bitcast<U>(x) - U(1) < INFINITY - U(1) {
    return total_F(product_F(ln_parts_F(x), factor));
  }
  return bitcast<F>(select(select(NAN, INFINITY, bitcast<U>(x) == INFINITY), SIGN | INFINITY, size_F(x) == U(0)));
}

fn ln_F(x: F) -> F {
  return log_F(x, vec2(F(1.0), F(0.0)));
}

fn log2_F(x: F) -> F {
  return log_F(x, vec2(LOG2_E, LOG2_E_LOW));
}

fn log10_F(x: F) -> F {
  return log_F(x, vec2(LOG10_E, LOG10_E_LOW));
}

fn ln1p_F(x: F) -> F {
  let sum = add_F(F(1.0), x);
  if (sum <= 0.0) | (size_F(x) >= bitcast<U>(LARGE)) {
    return ln_F(sum);
  }
  let parts = ln_parts_F(sum);
  return select(add_F(parts.x, parts.y + sub_F(x, sub_F(sum, F(1.0))) / sum), x, sum == 1.0);
}

fn cbrt_F(x: F) -> F {
  let third = product_F(ln_parts_F(x), vec2(TWO_THIRDS, TWO_THIRDS_LOW) * 0.5);
  return select(x, copysign_F(exp_scaled_F(third, 0), x), is_ordinary_F(x));
}

fn pow_F(x: F, y: F) -> F {
  if (size_F(y) == U(0)) | (bitcast<U>(x) == ONE) {
    return F(1.0);
  }
  let whole = size_F(trunc_F(y)) == size_F(y);
  if is_nan_F(x) | is_nan_F(y) | ((sign_F(x) != U(0)) & is_ordinary_F(x) & !whole) {
    return hide_F(NAN);
  }
  let half = mul_F(y, F(0.5));
  let sign = select(U(0), sign_F(x), whole & (size_F(trunc_F(half)) != size_F(half)));
  if !is_ordinary_F(x) {
    return bitcast<F>(sign | select(U(0), INFINITY, (size_F(x) == U(0)) == (sign_F(y) != U(0))));
  }
  return flip_F(exp_scaled_F(product_F(ln_parts_F(x), vec2(clamp(y, -LARGE, LARGE), F(0.0))), 0), sign);
}

// Of a large angle: what is left after whole quarter turns, and their number modulo 4. It takes
// the 192 bits of 2/pi that matter to those.
fn far_quarters_F(x: F) -> vec2<F> {
  var bits = array(
    0u, 0xa2f9836eu, 0x4e441529u, 0xfc2757d1u, 0xf534ddc0u, 0xdb629599u, 0x3c439041u, 0xfe5163abu,
    0xdebbc561u, 0xb7246e3au, 0x424dd2e0u, 0x06492eeau, 0x09d1921cu, 0xfe1deb1cu, 0xb129a73eu,
    0xe88235f5u, 0x2ebb4484u, 0xe99c7026u, 0xb45f7e41u, 0x3991d639u, 0x835339f4u, 0x9c845f8bu,
    0xbdf9283bu, 0x1ff897ffu, 0xde05980fu, 0xef2f118bu, 0x5a0a6d1fu, 0x6d367ecfu, 0x27cb09b7u,
    0x4f463f66u, 0x9e5fea2du, 0x7527bac7u, 0xebe5f17bu, 0x3d0739f7u, 0x8a5292eau, 0x6bfb5fb1u,
    0x1f8d5d08u, 0x56033046u, 0xfc7b6babu);
  let start = u32(exponent_F(x) - BIAS - i32(FRACTION) + 30);
  // The product in pieces of 8 bits, which leave room for the digits and a carry in a `U`.
  var pieces: array<u32, 6>;
  var carry = U(0);
  for (var piece = 0u; piece < 24u; piece++) {
    let at = start + 184u - 8u * piece;
    let word = (bits[at >> 5u] << (at & 31u)) | ((bits[(at >> 5u) + 1u] >> 1u) >> (~at & 31u));
    carry += digits_F(x) * U(word >> 24u);
    pieces[piece >> 2u] |= (u32(carry) & 255u) << (8u * (piece & 3u));
    carry >>= 8u;
  }
  let quarters = (pieces[5] + (1u << 29u)) >> 30u;
  let back = 0u - ((pieces[5] >> 29u) & 1u);
  var left = vec2(F(0.0));
  var weight = F(1.0 / 16384.0);
  for (var piece = 0u; piece < BITS / 8u + 2u; piece++) {
    let word = (pieces[5u - (piece >> 1u)] ^ back) >> (16u - 16u * (piece & 1u));
    let sum = sum_F(left.x, F(word & select(0xffffu, 0x1fffu, piece == 0u)) * weight);
    left = vec2(sum.x, left.y + sum.y);
    weight *= 1.0 / 65536.0;
  }
  let angle = total_F(product_F(left, vec2(HALF_PI, HALF_PI_LOW)));
  return vec2(select(angle, -angle, back != 0u), F(quarters));
}

// The sine and the cosine.
fn sin_cos_F(x: F) -> vec2<F> {
  if size_F(x) >= INFINITY {
    return vec2(hide_F(NAN));
  }
  var quarters = floor(fma(abs(x), F(0.6366197723675814), F(0.5)));
  var r = residual_F(quarters, HALF_PI, abs(x));
  r = residual_F(quarters, HALF_PI_LOWEST, residual_F(quarters, HALF_PI_LOW, r));
  if abs(x) > 4.0 / ROOT_EPSILON {
    let far = far_quarters_F(x);
    r = far.x;
    quarters = far.y;
  }
  let square = -(r * r);
  let near = vec2(fma(r * square, sin_series_F(square), r), fma(square, cos_series_F(square), F(1.0)));
  let turn = u32(quarters);
  let both = select(near, near.yx, (turn & 1u) == 1u);
  let sine = flip_F(both.x, sign_F(x) ^ (U(turn >> 1u) << (BITS - 1u)));
  return vec2(select(sine, x, is_slight_F(x)), flip_F(both.y, U((turn + 1u) >> 1u) << (BITS - 1u)));
}

fn sin_F(x: F) -> F {
  return sin_cos_F(x).x;
}

fn cos_F(x: F) -> F {
  return sin_cos_F(x).y;
}

fn tan_F(x: F) -> F {
  let both = sin_cos_F(x);
  return div_F(both.x, both.y);
}

fn atan2_F(y: F, x: F) -> F {
  if is_nan_F(x) | is_nan_F(y) {
    return hide_F(NAN);
  }
  let less = min(size_F(x), size_F(y));
  let more = max(size_F(x), size_F(y));
  var t = select(div_F(bitcast<F>(less), bitcast<F>(more)), F(u32(more != U(0))), less == more);
  // The angle is so many eighths of a turn, and the arctangent of `t` forwards or backwards.
  var eighths = 0;
  if t > 0.41421356 {
    t = quotient_F(sub_F(t, F(1.0)), add_F(t, F(1.0)));
    eighths = 1;
  }
  let square = -(t * t);
  var angle = select(fma(t * square, atan_series_F(square), t), t, is_slight_F(t));
  if size_F(y) > size_F(x) {
    eighths = 2 - eighths;
    angle = -angle;
  }
  if sign_F(x) != U(0) {
    eighths = 4 - eighths;
    angle = -angle;
  }
  let start = product_F(vec2(F(eighths) * 0.5, F(0.0)), vec2(HALF_PI, HALF_PI_LOW));
  return copysign_F(select(add_F(start.x, add_F(start.y, angle)), angle, eighths == 0), y);
}

fn atan_F(x: F) -> F {
  return atan2_F(x, F(1.0));
}

// The other side of a right triangle whose longest side is 1.
fn other_side_F(x: F) -> F {
  return select(sqrt_F(residual_F(x, x, F(1.0))), hide_F(NAN), size_F(x) > ONE);
}

fn asin_F(x: F) -> F {
  return atan2_F(x, other_side_F(x));
}

fn acos_F(x: F) -> F {
  return atan2_F(other_side_F(x), x);
}

fn sinh_F(x: F) -> F {
  if abs(x) > F(FRACTION) {
    return copysign_F(exp_scaled_F(vec2(abs(x), F(0.0)), -1), x);
  }
  let t = expm1_F(abs(x));
  return select(copysign_F(0.5 * add_F(t, quotient_F(t, t + 1.0)), x), x, is_slight_F(x));
}

fn cosh_F(x: F) -> F {
  let half = exp_scaled_F(vec2(abs_F(x), F(0.0)), -1);
  return select(add_F(half, 0.25 / half), half, abs(x) > F(FRACTION));
}

fn tanh_F(x: F) -> F {
  let t = expm1_F(min(2.0 * abs(x), F(FRACTION)));
  return select(copysign_F(quotient_F(t, t + 2.0), x), x, is_slight_F(x));
}

fn asinh_F(x: F) -> F {
  let far = abs(x) > 1.0 / ROOT_EPSILON;
  let rise = quotient_F(x * x, 1.0 + root_F(fma(x, x, F(1.0))));
  let size = ln1p_F(abs(x) + select(rise, F(-1.0), far)) + select(F(0.0), LN_2, far);
  return select(copysign_F(size, x), x, is_slight_F(x));
}

fn acosh_F(x: F) -> F {
  let far = x > 1.0 / ROOT_EPSILON;
  let t = sub_F(x, F(1.0));
  let size = ln1p_F(select(t + sqrt_F(fma(t, t, t + t)), t, far)) + select(F(0.0), LN_2, far);
  return select(hide_F(NAN), size, (bitcast<U>(x) >= ONE) & (bitcast<U>(x) <= INFINITY));
}

fn atanh_F(x: F) -> F {
  let size = mul_F(ln1p_F(div_F(2.0 * abs(x), sub_F(F(1.0), abs(x)))), F(0.5));
  return select(select(copysign_F(size, x), x, is_slight_F(x)), hide_F(NAN), size_F(x) > ONE);
}

fn hypot_F(a: F, b: F) -> F {
  let less = bitcast<F>(min(size_F(a), size_F(b)));
  let more = bitcast<F>(max(size_F(a), size_F(b)));
  if !(is_ordinary_F(less) & is_ordinary_F(more)) {
    return select(more, less, bitcast<U>(less) == INFINITY);
  }
  let power = exponent_F(more) - BIAS;
  let y = scale_F(less, -power);
  return scale_F(root_F(fma(unit_F(more), unit_F(more), y * y)), power);
}
