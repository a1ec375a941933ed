// The seeded inputs and the checksum, as src/bin/algorithms/inputs.rs defines them.
#pragma once

#include <cstdint>
#include <thrust/execution_policy.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/tabulate.h>
#include <thrust/transform_reduce.h>

using u32 = uint32_t;
using u64 = uint64_t;

__host__ __device__ inline u64 random_at(u64 index) {
    u64 z = (index + 1) * 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
}

enum class Spread { uniform, skewed, few, runs, ascending, shuffled, index };

// The input's value at an index. A `u32` is its high half.
struct Input {
    Spread spread;
    u64 len;

    __host__ __device__ u64 wide(u64 i) const {
        u64 bits = random_at(i);
        switch (spread) {
        case Spread::uniform: return bits;
        case Spread::skewed: return bits >> bits % 32;
        case Spread::few: return random_at(bits % 16);
        case Spread::runs: return random_at(i / 4) % 3 << 32;
        case Spread::ascending: return (i * 64 + bits % 64) << 32;
        case Spread::shuffled: return i * 0x9e3779b1 % len << 32;
        default: return i << 32;
        }
    }
};

template <class T> struct Narrowed {
    Input input;
    __device__ T operator()(u64 i) const { return input.wide(i) >> (64 - 8 * sizeof(T)); }
};

template <class T> struct Weighted {
    const T *values;
    __device__ u64 operator()(u64 i) const { return (u64(values[i]) + 1) * random_at(i); }
};

// Depends on every value and on its place.
template <class T> u64 checksum(const T *values, u64 len) {
    thrust::counting_iterator<u64> first(0);
    return thrust::transform_reduce(thrust::device, first, first + len, Weighted<T>{values}, u64(0),
                                    cuda::std::plus<u64>());
}
