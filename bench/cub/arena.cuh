// The memory of one piece of work, all allocated before it is timed.
#pragma once

#include "inputs.cuh"
#include <functional>
#include <stdexcept>
#include <vector>

inline void check(cudaError_t status) {
    if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

class Arena {
    std::vector<void *> blocks;

  public:
    // Pinned host memory that kernels write, which is the fastest way to bring a result back.
    u64 *result;

    Arena() { check(cudaMallocHost(&result, 2 * sizeof(u64))); }

    void clear() {
        for (void *block : blocks) check(cudaFree(block));
        blocks.clear();
        result[0] = result[1] = 0;
    }

    template <class T = u32> T *output(size_t len) {
        void *block;
        check(cudaMalloc(&block, len * sizeof(T)));
        blocks.push_back(block);
        return static_cast<T *>(block);
    }

    template <class T = u32> T *input(Spread spread, size_t len) {
        T *values = output<T>(len);
        thrust::tabulate(thrust::device, values, values + len, Narrowed<T>{{spread, len}});
        return values;
    }

    // Asks a CUB call how much scratch memory it needs, and binds it to that much.
    template <class Call> std::function<void()> with_scratch(Call call) {
        size_t bytes = 0;
        check(call(nullptr, bytes));
        void *scratch = output<char>(bytes + 1);
        return [=]() mutable { check(call(scratch, bytes)); };
    }
};
