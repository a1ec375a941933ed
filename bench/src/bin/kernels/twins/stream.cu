// Fill, copy and saxpy with 16-byte accesses. Lengths are multiples of four.

KERNEL fill(GLOBAL uint4 *restrict out, uint value, uint len) {
    uint4 quad;
    quad.x = quad.y = quad.z = quad.w = value;
    if (X < len / 4) out[X] = quad;
}

KERNEL copy(GLOBAL uint4 *restrict out, GLOBAL const uint4 *restrict in, uint len) {
    if (X < len / 4) out[X] = in[X];
}

KERNEL saxpy(GLOBAL float4 *restrict ys, GLOBAL const float4 *restrict xs, float a, uint len) {
    if (X >= len / 4) return;
    float4 x = xs[X], y = ys[X];
    y.x += a * x.x;
    y.y += a * x.y;
    y.z += a * x.z;
    y.w += a * x.w;
    ys[X] = y;
}
