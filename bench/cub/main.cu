// CUB and Thrust, as a peer for sortie-bench. Its argument is the index of a CUDA device.
//
// A line of input "WORK SPREAD LEN" prepares that work, runs it once and prints its checksum.
// A line "time" runs it again and prints the seconds for one call and its wait.

#include "works.cuh"
#include <algorithm>
#include <chrono>
#include <iostream>

// The first call wakes the GPU for this process, and is not counted.
double median_seconds(const Work &work) {
    std::vector<double> samples;
    for (int call = 0; call < 4; call++) {
        auto start = std::chrono::steady_clock::now();
        work.run();
        check(cudaStreamSynchronize(0));
        std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
        if (call > 0) samples.push_back(elapsed.count());
    }
    std::sort(samples.begin(), samples.end());
    return samples[1];
}

int main(int argc, char **argv) {
    check(cudaSetDevice(argc > 1 ? std::stoi(argv[1]) : 0));
    Arena arena;
    Work work;
    for (std::string name; std::cin >> name;) {
        try {
            if (name == "time") {
                std::cout << median_seconds(work) << std::endl;
                continue;
            }
            int spread, len;
            std::cin >> spread >> len;
            arena.clear();
            work = prepare(arena, name, Spread(spread), len);
            work.run();
            check(cudaDeviceSynchronize());
            std::cout << work.checksum() << std::endl;
        } catch (const std::exception &error) {
            std::cout << error.what() << std::endl;
        }
    }
}
