// Kernels that are both OpenCL C and CUDA C.
#ifdef __OPENCL_VERSION__
#define KERNEL __kernel
#define GLOBAL __global
#define CONSTANT __constant
#define INDEX(axis, name) get_global_id(axis)
typedef uint uint32_t;
typedef ulong uint64_t;
#else
#include <stdint.h>
#define KERNEL __global__
#define GLOBAL
#define CONSTANT const
#define INDEX(axis, name) ((uint64_t)blockIdx.name * blockDim.name + threadIdx.name)
#endif
#define X INDEX(0, x)

typedef struct { float x, y, z; } Point;
typedef uint32_t Count;
struct Hidden;

KERNEL void axpy(GLOBAL float* y, GLOBAL const float* x, float a) { y[X] += a * x[X]; }

KERNEL void add(GLOBAL uint32_t* to, GLOBAL const uint32_t* from, Count n) { to[X] = from[X] + n; }

KERNEL void shift(GLOBAL Point* points, Point by, CONSTANT Point* scale) {
    points[X].x += by.x * scale->x;
    points[X].y += by.y * scale->y;
    points[X].z += by.z * scale->z;
}

KERNEL void widths(GLOBAL uint64_t* out, unsigned char a, short b, int c, uint64_t d, int4 v,
                   GLOBAL const void* optional, GLOBAL struct Hidden* hidden) {
    out[0] = a, out[1] = b, out[2] = c, out[3] = d, out[4] = v.x + 10 * v.w;
    out[5] = optional ? *(GLOBAL const unsigned char*)optional : 999;
}

KERNEL void place(GLOBAL uint32_t* out, uint32_t width, uint32_t height) {
    uint32_t y = INDEX(1, y), z = INDEX(2, z);
    out[(z * height + y) * width + X] = 100 * z + 10 * y + X;
}

#ifdef __OPENCL_VERSION__
__kernel __attribute__((reqd_work_group_size(4, 1, 1)))
void reverse(__global uint* out, __local uint* room) {
    room[get_local_id(0)] = X;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[X - get_global_offset(0)] = room[3 - get_local_id(0)];
}
#else
extern "C" __global__ void reverse(uint32_t* out) {
    extern __shared__ uint32_t room[];
    room[threadIdx.x] = X;
    __syncthreads();
    out[X] = room[3 - threadIdx.x];
}
#endif
