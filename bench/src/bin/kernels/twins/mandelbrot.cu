// Escape counts of a square picture.

KERNEL mandelbrot(GLOBAL uint *restrict out, float left, float top, float step, uint limit,
                  uint side) {
    uint x = X, y = Y;
    if (x >= side || y >= side) return;
    float c_re = left + (float)x * step, c_im = top + (float)y * step;
    float re = 0.0f, im = 0.0f;
    uint n = 0;
    for (; n < limit; n++) {
        float re2 = re * re, im2 = im * im;
        if (re2 + im2 > 4.0f) break;
        im = 2.0f * re * im + c_im;
        re = re2 - im2 + c_re;
    }
    out[y * side + x] = n;
}
