// A matrix in compressed rows times a vector: a row for each lane, summed in order.

typedef struct __attribute__((aligned(8))) { uint column; float value; } Entry;

KERNEL sparse(GLOBAL float *restrict out, GLOBAL const uint *restrict offsets,
              GLOBAL const Entry *restrict entries, GLOBAL const float *restrict x, uint len) {
    if (X >= len) return;
    float sum = -0.0f;
    for (uint i = offsets[X], end = offsets[X + 1]; i < end; i++) {
        Entry entry = entries[i];
        sum += entry.value * x[entry.column];
    }
    out[X] = sum;
}
