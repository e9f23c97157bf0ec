// A CUDA device on the host: one library that stands in for libcuda, libnvrtc and libcublasLt.
//
// Work runs at once, on the calling thread. Misuse that a real device might let pass, such as a
// stray access or a call with no current context, ends the process with a message.

#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <string>

[[noreturn]] void fail(const std::string& fault);

inline void require(bool holds, const char* rule) {
    if (!holds) fail(rule);
}

// Held by whatever touches the device's memory.
extern std::recursive_mutex memory_lock;

// Returns 0 if the device is full.
std::uintptr_t allocate(std::size_t bytes);
void release(std::uintptr_t address);
void require_allocated(std::uintptr_t address, std::size_t bytes);

// The device of this thread's context, which it must have.
int current_device();
void require_current(const void* stream);

// What this thread last gave to NVRTC.
extern thread_local std::string last_source;
