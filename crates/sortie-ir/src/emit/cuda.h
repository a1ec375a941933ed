typedef unsigned char u8; typedef unsigned short u16; typedef unsigned int u32;
typedef signed char i8; typedef short i16; typedef int i32;
typedef unsigned long long u64; typedef long long i64;
typedef float f32; typedef double f64; typedef uint4 u128, any_u128;
#define GLOBAL
#define LOCAL
#define PRIVATE
#define TABLE static __device__ const
#define FUNCTION static __device__
#define COLD static __device__ __noinline__
#define KERNEL(lanes) extern "C" __global__ __launch_bounds__(lanes)
#define SHARED __shared__
#define RESTRICT __restrict__
#define LANE threadIdx.x
#define GROUP blockIdx.x
#define words make_uint4
#define bits_f32 __float_as_uint
#define make_f32 __uint_as_float
#define bits_f64(x) ((u64)__double_as_longlong(x))
#define make_f64(x) __longlong_as_double((i64)(x))
#define ones_u32 __popc
#define ones_u64 __popcll
#define leading_u32 __clz
#define leading_u64 __clzll
#define reverse_u32 __brev
#define swap_u32(x) __byte_perm(x, 0, 0x0123)
#define rotate_u32(x, n) __funnelshift_l(x, x, n)
#define high_u32 __umulhi
#define high_i32 __mulhi
#define high_u64 __umul64hi
#define high_i64 __mul64hi
#define f32_to_u32 __float2uint_rz
#define f32_to_i32 __float2int_rz
#define f32_to_u64 __float2ull_rz
#define f32_to_i64 __float2ll_rz
#define f64_to_u32 __double2uint_rz
#define f64_to_i32 __double2int_rz
#define f64_to_u64 __double2ull_rz
#define f64_to_i64 __double2ll_rz
static __device__ __forceinline__ u32 opaque(u32 x) { asm("" : "+r"(x)); return x; }
#define group_barrier() __syncthreads()
#define count_lanes() __syncthreads_count(1)
#define subgroup_barrier __syncwarp
#define shuffle_word __shfl_sync
#define ballot_word __ballot_sync
#define device_fence() __threadfence()
#if __CUDA_ARCH__ >= 700
#define RELAXED "relaxed.gpu"
#define IN_PLACE __grid_constant__
#else
#define RELAXED "volatile"
#define IN_PLACE
#endif
