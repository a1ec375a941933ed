#define unlikely(x) __builtin_expect(x, 0)
#define AT(space, type, memory, index) (*(space any_##type*)(memory + index))
#define ANY(type) typedef type __attribute__((may_alias)) any_##type;
ANY(u8) ANY(u16) ANY(u32) ANY(u64) ANY(f32)
#if defined(__CUDACC__) || defined(cl_khr_fp64)
ANY(f64)
#endif
