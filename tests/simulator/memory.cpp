// The device's memory. Each access by a kernel is checked to the byte.

#include <sys/mman.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>

#include "simulator.h"

namespace {

constexpr std::size_t CAPACITY = 64ull << 30, ARENA = 1ull << 40, PAGE = 4096;
// All that CUDA promises.
constexpr std::size_t ALIGNMENT = 256;

// No address is used twice, and pages that are never touched take no memory.
const auto arena = reinterpret_cast<std::uintptr_t>(mmap(
    nullptr, ARENA, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
std::size_t spent = 0, in_use = 0;
std::map<std::uintptr_t, std::size_t> allocations;

// A kernel also reads its own stack.
void check_access(std::uintptr_t address, std::size_t bytes) {
    if (address - arena < ARENA) require_allocated(address, bytes);
}

}  // namespace

std::recursive_mutex memory_lock;

void fail(const std::string& fault) {
    std::fprintf(stderr, "simulator: %s\n", fault.c_str());
    std::abort();
}

std::uintptr_t allocate(std::size_t bytes) {
    const std::lock_guard held(memory_lock);
    require(bytes > 0, "an allocation must not be empty");
    if (bytes > CAPACITY - in_use) return 0;
    const std::uintptr_t address = arena + spent + PAGE + ALIGNMENT;
    spent += (bytes / PAGE + 3) * PAGE;
    require(spent < ARENA, "the address space has run out");
    in_use += bytes;
    allocations[address] = bytes;
    // A float that was never written is NaN.
    if (bytes < 64 << 20) std::memset(reinterpret_cast<void*>(address), 0xff, bytes);
    return address;
}

void release(std::uintptr_t address) {
    const std::lock_guard held(memory_lock);
    const auto found = allocations.find(address);
    require(found != allocations.end(), "only an allocation can be freed");
    madvise(reinterpret_cast<void*>(address - ALIGNMENT), found->second + ALIGNMENT, MADV_DONTNEED);
    in_use -= found->second;
    allocations.erase(found);
}

void require_allocated(std::uintptr_t address, std::size_t bytes) {
    auto found = allocations.upper_bound(address);
    require(found != allocations.begin() && (--found, address + bytes <= found->first + found->second),
            "an access must lie within an allocation");
}

// What -fsanitize=kernel-address calls.
#define ACCESSES(N)                                                                             \
    extern "C" void __asan_load##N##_noabort(std::uintptr_t at) { check_access(at, N); }        \
    extern "C" void __asan_store##N##_noabort(std::uintptr_t at) { check_access(at, N); }
ACCESSES(1) ACCESSES(2) ACCESSES(4) ACCESSES(8) ACCESSES(16)
extern "C" void __asan_loadN_noabort(std::uintptr_t at, std::size_t n) { check_access(at, n); }
extern "C" void __asan_storeN_noabort(std::uintptr_t at, std::size_t n) { check_access(at, n); }
