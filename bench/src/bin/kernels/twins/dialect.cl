// Goes before each kernel file when it is built as OpenCL C.
#pragma OPENCL FP_CONTRACT OFF

#define KERNEL __kernel void
#define DEVICE static inline __attribute__((always_inline))
#define GLOBAL __global
#define TABLE __constant
#define X ((uint)get_global_id(0))
#define Y ((uint)get_global_id(1))
#define rotate_right(x, n) rotate((uint)(x), (uint)(32 - (n)))
#define sqrtf sqrt
#define floorf floor
#define fminf fmin
#define fmaxf fmax
