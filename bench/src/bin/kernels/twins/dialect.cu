// Goes before each kernel file when it is built as CUDA:
//   nvcc -cubin -arch=sm_90 -fmad=false -include dialect.cu ray_tracer.cu
typedef unsigned char uchar;
typedef unsigned int uint;

#define KERNEL extern "C" __global__ void
#define DEVICE static __device__ __forceinline__
#define GLOBAL
#define TABLE static __device__ const
#define restrict __restrict__
#define X (blockIdx.x * blockDim.x + threadIdx.x)
#define Y (blockIdx.y * blockDim.y + threadIdx.y)
#define rotate_right(x, n) __funnelshift_r(x, x, n)
