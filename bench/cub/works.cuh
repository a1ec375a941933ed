// The work of each row of src/bin/algorithms/works.rs, in the call of CUB or Thrust that is made for it.
#pragma once

#include "arena.cuh"
#include <cub/cub.cuh>
#include <string>
#include <thrust/binary_search.h>
#include <thrust/for_each.h>
#include <thrust/gather.h>
#include <thrust/iterator/transform_iterator.h>
#include <thrust/scatter.h>

struct Work {
    std::function<void()> run;
    std::function<u64()> checksum;
};

struct IsOdd {
    __device__ bool operator()(u32 x) const { return x & 1; }
};

// The index of an item that has this value, and otherwise the highest index there is.
struct IndexIfEqual {
    const u32 *values;
    u32 value;
    __device__ u32 operator()(u32 i) const { return values[i] == value ? i : UINT32_MAX; }
};

struct IsZero {
    __host__ __device__ u32 operator()(u32 x) const { return x == 0; }
};

struct IsOwnIndex {
    const u32 *values;
    __host__ __device__ u32 operator()(u32 i) const { return values[i] == i; }
};

struct LowBits {
    __host__ __device__ u32 operator()(u32 x) const { return x & 3; }
};

// Writes the copies of one item, and at the last item their number in all.
struct Repeat {
    const u32 *values, *ends;
    u32 *out, *total;
    int len;
    __device__ void operator()(int i) const {
        u32 value = values[i], end = ends[i];
        for (u32 at = end - (value & 3); at < end; at++) out[at] = value;
        if (i == len - 1) *total = end;
    }
};

struct TopByte {
    __host__ __device__ int operator()(u32 x) const { return x >> 24; }
};

// Calls a function of CUB with its scratch memory and these further arguments.
#define CUB(function, ...)                                                                         \
    arena.with_scratch(                                                                            \
        [=](void *scratch, size_t &bytes) { return cub::function(scratch, bytes, __VA_ARGS__); })

inline Work prepare(Arena &arena, const std::string &name, Spread spread, int len) {
    if (name == "sort_u64") {
        u64 *in = arena.input<u64>(spread, len), *out = arena.output<u64>(len);
        return {CUB(DeviceRadixSort::SortKeys, in, out, len), [=] { return checksum(out, len); }};
    }

    u32 *in = arena.input(spread, len), *out = arena.output(2 * size_t(len)), *second = out + len;
    u32 *result = reinterpret_cast<u32 *>(arena.result);
    auto scalar = [=] { return u64(*result); };
    auto first = [=](size_t count) { return [=] { return checksum(out, count); }; };
    auto kept = [=] { return checksum(out, *result); };
    auto both = [=](size_t count) { return 3 * checksum(out, count) + checksum(second, count); };
    auto kept_both = [=] { return both(*result); };
    auto thrust_policy = thrust::cuda::par_nosync;
    cuda::std::plus<u32> plus;
    cuda::std::less<u32> less;

    if (name == "sum") return {CUB(DeviceReduce::Sum, in, result, len), scalar};
    if (name == "scan") return {CUB(DeviceScan::ExclusiveSum, in, out, len), first(len)};
    if (name == "inclusive_scan") return {CUB(DeviceScan::InclusiveSum, in, out, len), first(len)};
    if (name == "filter") return {CUB(DeviceSelect::If, in, out, result, len, IsOdd()), kept};
    if (name == "sort") return {CUB(DeviceRadixSort::SortKeys, in, out, len), first(len)};
    if (name == "sort_pairs") {
        u32 *values = arena.input(Spread::index, len);
        return {CUB(DeviceRadixSort::SortPairs, in, out, values, second, len),
                [=] { return both(len); }};
    }
    if (name == "sort_by") {
        return {CUB(DeviceMergeSort::StableSortKeysCopy, in, out, len, less), first(len)};
    }
    // CUB 3.0 finds the greatest by sorting them all.
    if (name == "top_k") return {CUB(DeviceRadixSort::SortKeysDescending, in, out, len), first(1000)};
    if (name == "merge") {
        u32 *other = arena.input(Spread::ascending, len);
        return {CUB(DeviceMerge::MergeKeys, in, len, other, len, out, less), first(2 * len)};
    }
    if (name == "min_by_key") {
        auto *index = reinterpret_cast<int64_t *>(arena.result + 1);
        return {CUB(DeviceReduce::ArgMin, in, result, index, len), [=] { return u64(*index); }};
    }
    if (name == "position") {
        IndexIfEqual test{in, u32(Input{spread, u64(len)}.wide(len - 1) >> 32)};
        auto indices = thrust::make_transform_iterator(thrust::counting_iterator<u32>(0), test);
        return {CUB(DeviceReduce::Min, indices, result, len), scalar};
    }
    if (name == "any") {
        auto hits = thrust::make_transform_iterator(in, IsZero());
        return {CUB(DeviceReduce::Max, hits, result, len), scalar};
    }
    // Each item gives as many copies of itself as its two low bits say.
    if (name == "flat_map") {
        u32 *ends = arena.output(len);
        auto scan = CUB(DeviceScan::InclusiveSum, thrust::make_transform_iterator(in, LowBits()), ends, len);
        thrust::counting_iterator<int> indices(0);
        auto run = [=] {
            scan();
            thrust::for_each_n(thrust_policy, indices, len, Repeat{in, ends, out, result, len});
        };
        return {run, kept};
    }
    // There is no hash table. A sort finds each row's first equal, and those are then numbered.
    if (name == "hash_table") {
        u32 *rows = arena.input(Spread::index, len), *sorted = arena.output(len);
        u32 *leaders = arena.output(len), *firsts = arena.output(len);
        auto is_first = thrust::make_transform_iterator(thrust::counting_iterator<u32>(0), IsOwnIndex{firsts});
        auto sort = CUB(DeviceRadixSort::SortPairs, in, sorted, rows, second, len);
        auto lead = CUB(DeviceScan::InclusiveScanByKey, sorted, second, leaders, cuda::minimum<u32>(), len);
        auto number = CUB(DeviceScan::ExclusiveSum, is_first, leaders, len);
        auto run = [=] {
            sort();
            lead();
            thrust::scatter(thrust_policy, leaders, leaders + len, second, firsts);
            number();
            thrust::gather(thrust_policy, firsts, firsts + len, leaders, out);
        };
        return {run, first(len)};
    }
    if (name == "segmented_reduce") {
        int segments = len / 64 - 1;
        u32 *offsets = arena.input(Spread::ascending, segments + 1);
        return {CUB(DeviceSegmentedReduce::Sum, in, out, segments, offsets, offsets + 1),
                first(segments)};
    }
    if (name == "segmented_scan") {
        u32 *values = arena.input(Spread::uniform, len);
        return {CUB(DeviceScan::InclusiveSumByKey, in, values, out, len), first(len)};
    }
    if (name == "reduce_by_key") {
        u32 *values = arena.input(Spread::uniform, len);
        return {CUB(DeviceReduce::ReduceByKey, in, out, values, second, result, plus, len),
                kept_both};
    }
    // The items that fail come out backwards, so only those that pass are compared.
    if (name == "partition") return {CUB(DevicePartition::If, in, out, result, len, IsOdd()), kept};
    if (name == "dedup") return {CUB(DeviceSelect::Unique, in, out, result, len), kept};
    if (name == "run_lengths") {
        return {CUB(DeviceRunLengthEncode::Encode, in, out, second, result, len), kept_both};
    }
    if (name == "histogram") {
        auto bins = thrust::make_transform_iterator(in, TopByte());
        return {CUB(DeviceHistogram::HistogramEven, bins, out, 257, 0, 256, len), first(256)};
    }
    if (name == "gather" || name == "scatter") {
        u32 *indices = arena.input(Spread::shuffled, len);
        if (name == "gather") {
            return {[=] { thrust::gather(thrust_policy, indices, indices + len, in, out); },
                    first(len)};
        }
        return {[=] { thrust::scatter(thrust_policy, in, in + len, indices, out); }, first(len)};
    }
    if (name == "lower_bound") {
        u32 *keys = arena.input(Spread::shuffled, len), *sorted = arena.input(Spread::index, len);
        return {[=] { thrust::lower_bound(thrust_policy, sorted, sorted + len, keys, keys + len, out); },
                first(len)};
    }
    throw std::runtime_error("no work is named " + name);
}
