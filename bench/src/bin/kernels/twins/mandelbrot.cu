// Escape counts of a square picture.

#define STEP(n)                         \
    {                                   \
        float re2 = re * re;            \
        float im2 = im * im;            \
        if (re2 + im2 > 4.0f) return n; \
        im = 2.0f * re * im + c_im;     \
        re = re2 - im2 + c_re;          \
    }

// Unrolled by hand: the compiler would test the count at every step.
DEVICE uint escape(float c_re, float c_im, uint limit) {
    float re = 0.0f, im = 0.0f;
    uint n = 0;
    for (; n < (limit & ~3u); n += 4) {
        STEP(n) STEP(n + 1) STEP(n + 2) STEP(n + 3)
    }
    for (; n < limit; n++) STEP(n)
    return limit;
}

KERNEL mandelbrot(GLOBAL uint *restrict out, float left, float top, float step, uint limit,
                  uint side) {
    uint x = X, y = Y;
    if (x >= side || y >= side) return;
    out[y * side + x] = escape(left + (float)x * step, top + (float)y * step, limit);
}
