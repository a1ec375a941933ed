// The pull on each body of all the others. A body is its position and, in `w`, its mass.

KERNEL nbody(GLOBAL float *restrict out, GLOBAL const float4 *restrict bodies, uint len) {
    if (X >= len) return;
    float4 me = bodies[X];
    float x = 0.0f, y = 0.0f, z = 0.0f;
#pragma unroll 4
    for (uint i = 0; i < len; i++) {
        float4 other = bodies[i];
        float dx = other.x - me.x, dy = other.y - me.y, dz = other.z - me.z;
        float square = dx * dx + dy * dy + dz * dz + 0.01f;
        float pull = other.w / (square * sqrtf(square));
        x += dx * pull, y += dy * pull, z += dz * pull;
    }
    out[3 * X] = x, out[3 * X + 1] = y, out[3 * X + 2] = z;
}
