// SHA-256 of messages of any length and alignment, and the double hash of a nonce search.

TABLE uint START[8] = {
    0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19,
};
TABLE uint ROUND[64] = {
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2,
};

// Unrolled, so that the schedule's last 16 words stay in registers.
DEVICE void compress(uint *state, uint *w) {
    uint a = state[0], b = state[1], c = state[2], d = state[3];
    uint e = state[4], f = state[5], g = state[6], h = state[7];
#pragma unroll
    for (int i = 0; i < 64; i++) {
        if (i >= 16) {
            uint x = w[(i + 1) & 15], y = w[(i + 14) & 15];
            w[i & 15] += (rotate_right(x, 7) ^ rotate_right(x, 18) ^ x >> 3) + w[(i + 9) & 15] +
                         (rotate_right(y, 17) ^ rotate_right(y, 19) ^ y >> 10);
        }
        uint first = h + (rotate_right(e, 6) ^ rotate_right(e, 11) ^ rotate_right(e, 25)) +
                     ((e & f) ^ (~e & g)) + ROUND[i] + w[i & 15];
        uint second = (rotate_right(a, 2) ^ rotate_right(a, 13) ^ rotate_right(a, 22)) +
                      ((a & b) ^ (a & c) ^ (b & c));
        h = g, g = f, f = e, e = d + first, d = c, c = b, b = a, a = first + second;
    }
    state[0] += a, state[1] += b, state[2] += c, state[3] += d;
    state[4] += e, state[5] += f, state[6] += g, state[7] += h;
}

KERNEL digests(GLOBAL uint4 *restrict out, GLOBAL const uchar *restrict text, uint size, uint len) {
    if (X >= len) return;
    GLOBAL const uchar *message = text + (size_t)X * size;
    uint state[8], w[16];
#pragma unroll
    for (int i = 0; i < 8; i++) state[i] = START[i];
    for (uint at = 0; at < size + 9; at += 64) {
        if (at + 64 <= size) {
#pragma unroll
            for (int i = 0; i < 16; i++) {
                GLOBAL const uchar *b = message + at + 4 * i;
                w[i] = (uint)b[0] << 24 | b[1] << 16 | b[2] << 8 | b[3];
            }
        } else {
#pragma unroll
            for (int i = 0; i < 16; i++) {
                w[i] = 0;
#pragma unroll
                for (int j = 0; j < 4; j++) {
                    uint k = at + 4 * i + j;
                    w[i] = w[i] << 8 | (k < size ? message[k] : k == size ? 0x80 : 0);
                }
            }
            if (at + 64 >= size + 9) w[14] = size >> 29, w[15] = size << 3;
        }
        compress(state, w);
    }
#pragma unroll
    for (int i = 0; i < 2; i++) {
        uint4 quad;
        quad.x = state[4 * i], quad.y = state[4 * i + 1];
        quad.z = state[4 * i + 2], quad.w = state[4 * i + 3];
        out[2 * X + i] = quad;
    }
}

// `header` holds the state after an 80-byte header's first block, then its next three words.
KERNEL nonces(GLOBAL uint *restrict out, GLOBAL const uint *restrict header, uint len) {
    if (X >= len) return;
    uint state[8], w[16] = {header[8], header[9], header[10], X, 0x80000000};
    w[15] = 640;
#pragma unroll
    for (int i = 0; i < 8; i++) state[i] = header[i];
    compress(state, w);
#pragma unroll
    for (int i = 0; i < 8; i++) w[i] = state[i], w[i + 8] = 0, state[i] = START[i];
    w[8] = 0x80000000, w[15] = 256;
    compress(state, w);
    out[X] = state[0];
}
