// The driver's API, declared by NVIDIA's own header.

#include <cuda.h>
#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <utility>
#include <vector>

#include "simulator.h"

struct CUctx_st {
    int major, minor;
    bool has_pool;
};
struct CUstream_st {
    CUcontext context;
};
// As a real one, it keeps what is freed until it is trimmed.
struct CUmemPoolHandle_st {
    cuuint64_t used, reserved;
};
struct CUmod_st {
    std::string source;
};

namespace {

// A Hopper, an older card with no memory pool, and one that is newer than NVRTC.
CUctx_st devices[] = {{9, 0, true}, {7, 5, false}, {99, 0, true}};
thread_local CUcontext current = nullptr;
thread_local std::vector<CUcontext> beneath_current;
std::map<CUdeviceptr, std::pair<CUmemoryPool, std::size_t>> pooled;

int device_count() {
    const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
    return visible && !*visible ? 0 : std::size(devices);
}

template <class T, class Value> CUresult give(T* out, Value value) {
    *out = value;
    return CUDA_SUCCESS;
}

void* on_host(CUdeviceptr address, std::size_t bytes, CUstream stream) {
    require_current(stream);
    require_allocated(address, bytes);
    return reinterpret_cast<void*>(address);
}

// SIMULATOR_FAULT=right=>wrong changes that text in each kernel, to show that the checks notice.
std::string with_planted_fault(std::string source) {
    const char* setting = std::getenv("SIMULATOR_FAULT");
    if (!setting) return source;
    const std::string fault = setting, right = fault.substr(0, fault.find("=>"));
    const auto at = source.find(right);
    return at == source.npos ? source : source.replace(at, right.size(), fault.substr(right.size() + 2));
}

// Builds a kernel's source for the host, once for all processes. BUILD and SOURCES are folders.
void* build(const std::string& source, const std::string& name) {
    const std::string kept = BUILD "/kernels/" + name + "-" + std::to_string(std::hash<std::string>()(source));
    if (!std::filesystem::exists(kept + ".so")) {
        const std::string own = kept + "." + std::to_string(gettid());
        std::ofstream(own + ".cpp") << "#include \"before_kernel.h\"\n" << source << "#include \"after_kernel.h\"\n";
        const std::string command =
            "g++ -std=c++17 -O1 -shared -fPIC -fvisibility=hidden -fno-strict-aliasing"
            " -Werror=double-promotion -Wno-psabi"
            " -fsanitize=kernel-address,alignment,signed-integer-overflow,integer-divide-by-zero"
            " -fsanitize-undefined-trap-on-error --param asan-instrumentation-with-call-threshold=0"
            " --param asan-stack=0 --param asan-globals=0 -nostdlib"
            " -I'" SOURCES "' -DKERNEL=" + name + " '" + own + ".cpp' -o '" + own + ".so'"
            " '" BUILD "/libcuda.so' -lgcc";
        require(std::system(command.c_str()) == 0, "a kernel must build for the host");
        std::filesystem::rename(own + ".cpp", kept + ".cpp");
        std::filesystem::rename(own + ".so", kept + ".so");
    }
    void* library = dlopen((kept + ".so").c_str(), RTLD_NOW);
    if (!library) fail(dlerror());
    return dlsym(library, "step_through_grid");
}

}  // namespace

int current_device() {
    require(current, "the thread must have a context");
    return current - devices;
}

void require_current(const void* stream) {
    require(stream && static_cast<const CUstream_st*>(stream)->context == current,
            "a stream's context must be the thread's");
}

CUresult cuInit(unsigned) { return device_count() ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE; }
CUresult cuDriverGetVersion(int* version) { return give(version, CUDA_VERSION); }
CUresult cuGetErrorString(CUresult, const char** text) { return give(text, "simulated error"); }
CUresult cuDeviceGetCount(int* count) { return give(count, device_count()); }

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
    return ordinal < device_count() ? give(device, ordinal) : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetName(char* name, int size, CUdevice) {
    std::strncpy(name, "Simulator", size);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
    switch (attribute) {
        case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return give(value, devices[device].major);
        case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return give(value, devices[device].minor);
        case CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED: return give(value, devices[device].has_pool);
        default: return CUDA_ERROR_INVALID_VALUE;
    }
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) { return give(context, &devices[device]); }
CUresult cuDevicePrimaryCtxRelease(CUdevice) { return CUDA_SUCCESS; }
CUresult cuCtxCreate(CUcontext* context, CUctxCreateParams*, unsigned, CUdevice device) {
    return cuCtxPushCurrent(*context = new CUctx_st(devices[device]));
}
CUresult cuCtxDestroy(CUcontext context) { return require(context == current, "only the current context is destroyed"), cuCtxPopCurrent(&context); }
CUresult cuCtxGetCurrent(CUcontext* context) { return give(context, current); }
CUresult cuCtxSetCurrent(CUcontext context) { return give(&current, context); }
CUresult cuCtxPushCurrent(CUcontext context) { return beneath_current.push_back(current), give(&current, context); }

CUresult cuCtxPopCurrent(CUcontext* context) {
    require(!beneath_current.empty(), "only a context that was pushed can be popped");
    *context = std::exchange(current, beneath_current.back());
    return beneath_current.pop_back(), CUDA_SUCCESS;
}

CUresult cuCtxSynchronize() { return current_device(), CUDA_SUCCESS; }

CUresult cuStreamCreate(CUstream* stream, unsigned) { return give(stream, new CUstream_st{&devices[current_device()]}); }
CUresult cuStreamSynchronize(CUstream stream) { return require_current(stream), CUDA_SUCCESS; }
CUresult cuStreamDestroy(CUstream stream) { return delete stream, CUDA_SUCCESS; }

CUresult cuMemPoolCreate(CUmemoryPool* pool, const CUmemPoolProps* properties) {
    require(properties->allocType == CU_MEM_ALLOCATION_TYPE_PINNED && properties->location.id == current_device() &&
            properties->location.type == CU_MEM_LOCATION_TYPE_DEVICE, "a pool must be of this device's memory");
    return current->has_pool ? give(pool, new CUmemPoolHandle_st{}) : CUDA_ERROR_NOT_SUPPORTED;
}
CUresult cuMemPoolDestroy(CUmemoryPool pool) { return require(!pool->used, "a pool must end empty"), delete pool, CUDA_SUCCESS; }

CUresult cuMemPoolGetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void* value) {
    const std::lock_guard held(memory_lock);
    switch (attribute) {
        case CU_MEMPOOL_ATTR_USED_MEM_CURRENT: return give(static_cast<cuuint64_t*>(value), pool->used);
        case CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT: return give(static_cast<cuuint64_t*>(value), pool->reserved);
        default: return CUDA_ERROR_INVALID_VALUE;
    }
}

CUresult cuMemPoolSetAttribute(CUmemoryPool, CUmemPool_attribute attribute, void* value) {
    const bool never_releases = attribute == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD && *static_cast<cuuint64_t*>(value) == UINT64_MAX;
    return require(never_releases, "only a pool that a wait leaves alone is simulated"), CUDA_SUCCESS;
}

CUresult cuMemPoolTrimTo(CUmemoryPool pool, std::size_t kept) {
    const std::lock_guard held(memory_lock);
    return give(&pool->reserved, std::clamp(kept, pool->used, pool->reserved));
}

CUresult cuMemAlloc(CUdeviceptr* address, std::size_t bytes) {
    current_device();
    return (*address = allocate(bytes)) ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}
CUresult cuMemFree(CUdeviceptr address) { return current_device(), release(address), CUDA_SUCCESS; }

CUresult cuMemAllocFromPoolAsync(CUdeviceptr* address, std::size_t bytes, CUmemoryPool pool, CUstream stream) {
    const std::lock_guard held(memory_lock);
    require_current(stream);
    if (const CUresult refusal = cuMemAlloc(address, bytes)) return refusal;
    pooled[*address] = {pool, bytes};
    return give(&pool->reserved, std::max(pool->reserved, pool->used += bytes));
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
    const std::lock_guard held(memory_lock);
    require_current(stream);
    const auto [pool, bytes] = pooled.at(address);
    pool->used -= bytes;
    return pooled.erase(address), cuMemFree(address);
}

CUresult cuMemsetD8Async(CUdeviceptr address, unsigned char value, std::size_t bytes, CUstream stream) {
    const std::lock_guard held(memory_lock);
    char* const start = static_cast<char*>(on_host(address, bytes, stream));
    // Whole pages are dropped, so that a test can have gigabytes of zeros.
    const std::size_t head = std::min<std::size_t>(-address % 4096, bytes);
    const std::size_t pages = value == 0 ? (bytes - head) / 4096 * 4096 : 0;
    std::memset(start, value, head);
    madvise(start + head, pages, MADV_DONTNEED);
    std::memset(start + head + pages, value, bytes - head - pages);
    return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, std::size_t bytes, CUstream stream) {
    const std::lock_guard held(memory_lock);
    return std::memcpy(on_host(to, bytes, stream), from, bytes), CUDA_SUCCESS;
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, std::size_t bytes, CUstream stream) {
    const std::lock_guard held(memory_lock);
    return std::memcpy(to, on_host(from, bytes, stream), bytes), CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
    const auto bytes = static_cast<const char*>(image);
    const bool is_machine_code = std::strncmp(bytes, "\177ELF", 4) == 0;
    if (!is_machine_code && !std::strstr(bytes, ".entry")) return CUDA_ERROR_INVALID_IMAGE;
    if (is_machine_code && devices[current_device()].major == 99) return CUDA_ERROR_NO_BINARY_FOR_GPU;
    return give(module, new CUmod_st{last_source});
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
    if (const char* log = std::getenv("SIMULATOR_KERNEL_LOG")) std::ofstream(log, std::ios::app) << name + std::string("\n");
    return give(function, static_cast<CUfunction>(build(with_planted_fault(module->source), name)));
}

CUresult cuModuleUnload(CUmodule module) { return current_device(), delete module, CUDA_SUCCESS; }

CUresult cuLaunchKernel(CUfunction function, unsigned blocks, unsigned grid_y, unsigned grid_z,
                        unsigned threads, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void** arguments, void** extra) {
    require_current(stream);
    require(grid_y * grid_z * block_y * block_z == 1 && !shared_bytes && !extra, "a launch must be plain");
    if (blocks < 1 || blocks > INT32_MAX || threads < 1 || threads > 1024) return CUDA_ERROR_INVALID_VALUE;
    const std::lock_guard held(memory_lock);
    reinterpret_cast<void (*)(const void*, unsigned, unsigned)>(function)(arguments[0], blocks, threads);
    return CUDA_SUCCESS;
}
