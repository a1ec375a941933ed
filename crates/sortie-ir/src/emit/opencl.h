#ifdef cl_khr_int64_base_atomics
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#endif
#ifdef cl_khr_int64_extended_atomics
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
#endif
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double f64;
#endif
typedef uchar u8; typedef ushort u16; typedef uint u32; typedef ulong u64;
typedef char i8; typedef short i16; typedef int i32; typedef long i64;
typedef float f32; typedef uint4 u128; typedef uint4 __attribute__((may_alias)) any_u128;
#define GLOBAL __global
#define LOCAL __local
#define PRIVATE __private
#define TABLE __constant
#define FUNCTION static
#define COLD static __attribute__((noinline))
#define KERNEL(lanes) __kernel __attribute__((reqd_work_group_size(lanes, 1, 1)))
#define SHARED __local
#define IN_PLACE
#define RESTRICT restrict
#define LANE ((u32)get_local_id(0))
#define GROUP get_group_id(0)
#define words(x, y, z, w) ((u128)((u32)(x), (u32)(y), (u32)(z), (u32)(w)))
#define bits_f32 as_uint
#define make_f32 as_float
#define bits_f64 as_ulong
#define make_f64 as_double
#define ones_u32 popcount
#define ones_u64 popcount
#define leading_u32 clz
#define leading_u64 clz
#define swap_u32(x) (rotate((x) & 0x00ff00ffu, 24u) | rotate((x) & 0xff00ff00u, 8u))
#define rotate_u32 rotate
#define high_u32 mul_hi
#define high_i32 mul_hi
#define high_u64 mul_hi
#define high_i64 mul_hi
#define f32_to_u32 convert_uint_sat
#define f32_to_i32 convert_int_sat
#define f32_to_u64 convert_ulong_sat
#define f32_to_i64 convert_long_sat
#define f64_to_u32 convert_uint_sat
#define f64_to_i32 convert_int_sat
#define f64_to_u64 convert_ulong_sat
#define f64_to_i64 convert_long_sat
#define group_barrier() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
