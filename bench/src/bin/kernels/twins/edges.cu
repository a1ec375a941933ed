// The Sobel filter on a square grey picture whose border repeats.

DEVICE uint strength(const int *above, const int *here, const int *below) {
    int across = (above[2] + 2 * here[2] + below[2]) - (above[0] + 2 * here[0] + below[0]);
    int down = (below[0] + 2 * below[1] + below[2]) - (above[0] + 2 * above[1] + above[2]);
    return (uint)fminf(sqrtf((float)(across * across + down * down)), 255.0f);
}

// A pixel for each lane.
KERNEL edges(GLOBAL uchar *restrict out, GLOBAL const uchar *restrict luma, uint side) {
    uint x = X, y = Y;
    if (x >= side || y >= side) return;
    uint rows[3] = {max(y, 1u) - 1, y, min(y + 1, side - 1)};
    int near[3][3];
#pragma unroll
    for (int r = 0; r < 3; r++) {
        GLOBAL const uchar *row = luma + rows[r] * side;
        near[r][0] = row[max(x, 1u) - 1];
        near[r][1] = row[x];
        near[r][2] = row[min(x + 1, side - 1)];
    }
    out[y * side + x] = strength(near[0], near[1], near[2]);
}

// Four pixels for each lane, loaded and stored as words. The side is a multiple of four.
KERNEL edges_by_four(GLOBAL uint *restrict out, GLOBAL const uchar *restrict luma, uint side) {
    uint x = 4 * X, y = Y;
    if (x >= side || y >= side) return;
    uint rows[3] = {max(y, 1u) - 1, y, min(y + 1, side - 1)};
    int near[3][6];
#pragma unroll
    for (int r = 0; r < 3; r++) {
        GLOBAL const uchar *row = luma + rows[r] * side;
        uint word = *(GLOBAL const uint *)(row + x);
        near[r][0] = row[max(x, 1u) - 1];
#pragma unroll
        for (int i = 0; i < 4; i++) near[r][i + 1] = word >> 8 * i & 255;
        near[r][5] = row[min(x + 4, side - 1)];
    }
    uint word = 0;
#pragma unroll
    for (int i = 0; i < 4; i++) word |= strength(near[0] + i, near[1] + i, near[2] + i) << 8 * i;
    out[(y * side + x) / 4] = word;
}
