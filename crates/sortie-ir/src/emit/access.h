#define unlikely(x) __builtin_expect(x, 0)
#if defined(BARRIERS) && defined(POCL_DEVICE_ADDRESS_BITS)
// PoCL 7 repeats a plain load after a barrier, by when another lane may have overwritten it.
#define AT(space, type, memory, index) (*(volatile space any_##type*)(memory + index))
#else
#define AT(space, type, memory, index) (*(space any_##type*)(memory + index))
#endif
#define ANY(type) typedef type __attribute__((may_alias)) any_##type;
ANY(u8) ANY(u16) ANY(u32) ANY(u64) ANY(f32)
#if defined(__CUDACC__) || defined(cl_khr_fp64)
ANY(f64)
#endif
