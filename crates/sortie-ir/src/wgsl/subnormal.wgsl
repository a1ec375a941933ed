// The operations that a device gets wrong if it takes subnormal numbers for zero.

// A tiny number as a multiple of the least one.
fn raise_F(x: F) -> F {
  let unit = ONE + (U(FRACTION) << FRACTION);
  let subnormal = sub_F(bitcast<F>(unit | size_F(x)), bitcast<F>(unit));
  let normal = bitcast<F>(size_F(x) + unit - LEAST_NORMAL);
  return copysign_F(select(normal, subnormal, size_F(x) < LEAST_NORMAL), x);
}

fn lower_F(x: F) -> F {
  let unit = ONE + (U(FRACTION) << FRACTION);
  let subnormal = bitcast<U>(add_F(abs_F(x), bitcast<F>(unit))) - unit;
  return bitcast<F>(sign_F(x) | select(size_F(x) - unit + LEAST_NORMAL, subnormal, size_F(x) < unit));
}

fn mended_add_F(a: F, b: F) -> F {
  if max(size_F(a), size_F(b)) >= (U(FRACTION + 4u) << FRACTION) {
    return add_F(a, b);
  }
  return lower_F(add_F(raise_F(a), raise_F(b)));
}

fn mended_sub_F(a: F, b: F) -> F {
  return mended_add_F(a, neg_F(b));
}

fn mended_mul_F(a: F, b: F) -> F {
  if !(is_ordinary_F(a) & is_ordinary_F(b)) {
    return mul_F(class_F(a), class_F(b));
  }
  if size_F(mul_F(a, b)) > LEAST_NORMAL {
    return mul_F(a, b);
  }
  let product = mul_F(unit_F(a), unit_F(b));
  let left = -residual_F(unit_F(a), unit_F(b), product);
  return repack_F(sign_F(a) ^ sign_F(b), product, left, exponent_F(a) + exponent_F(b) - 2 * BIAS);
}

// An integer that is ordered as the number is.
fn rank_F(x: F) -> U {
  return select(SIGN - size_F(x), SIGN + size_F(x), sign_F(x) == U(0));
}

fn mended_eq_F(a: F, b: F) -> bool {
  return (rank_F(a) == rank_F(b)) & !is_nan_F(a);
}

fn mended_ne_F(a: F, b: F) -> bool {
  return !mended_eq_F(a, b);
}

fn mended_lt_F(a: F, b: F) -> bool {
  return (rank_F(a) < rank_F(b)) & !is_nan_F(a) & !is_nan_F(b);
}

fn mended_le_F(a: F, b: F) -> bool {
  return (rank_F(a) <= rank_F(b)) & !is_nan_F(a) & !is_nan_F(b);
}

fn mended_min_F(a: F, b: F) -> F {
  return select(a, b, mended_lt_F(b, a) | is_nan_F(a));
}

fn mended_max_F(a: F, b: F) -> F {
  return select(a, b, mended_lt_F(a, b) | is_nan_F(a));
}

fn mended_floor_F(x: F) -> F {
  return floor_F(select(x, class_F(x), size_F(x) < LEAST_NORMAL));
}

fn mended_ceil_F(x: F) -> F {
  return ceil_F(select(x, class_F(x), size_F(x) < LEAST_NORMAL));
}
