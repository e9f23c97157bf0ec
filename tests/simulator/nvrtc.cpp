// NVRTC is the real one, which this library links to. Each kernel is also compiled for sm_80, and
// its PTX is read for what would make it slow.

#include <dlfcn.h>
#include <nvrtc.h>

#include <filesystem>
#include <fstream>
#include <regex>
#include <string_view>

#include "simulator.h"

#define REAL(name) reinterpret_cast<decltype(&name)>(dlsym(dlopen("libnvrtc.so.13", RTLD_NOW), #name))

thread_local std::string last_source;

namespace {

bool has(std::string_view text, const char* pattern) {
    return std::regex_search(text.begin(), text.end(), std::regex(pattern));
}

void check_code(nvrtcProgram program) {
    std::size_t size;
    nvrtcGetPTXSize(program, &size);
    std::string ptx(size, '\0');
    nvrtcGetPTX(program, ptx.data());
    // Constants come first, used or not.
    ptx.erase(0, ptx.find(".entry"));
    const std::string instance = last_source.substr(last_source.rfind("struct Formula"));
    const auto expect = [&](bool holds, const char* rule) {
        if (!holds) fail(rule + ("\n" + instance + ptx));
    };
    const auto lacks = [&](const char* word) { return ptx.find(word) == std::string::npos; };
    const auto moves_16_bytes = [&](const std::string& verb) {
        const std::string vector = verb + ".global.v";
        return !lacks((vector + "4.b32").c_str()) || !lacks((vector + "4.u32").c_str()) ||
               !lacks((vector + "4.f32").c_str()) || !lacks((vector + "2.b64").c_str()) ||
               !lacks((vector + "2.u64").c_str()) || !lacks((vector + "2.f64").c_str());
    };

    expect(lacks(".local"), "a kernel must keep its values in registers");
    expect(has(instance, "f64") || lacks(".f64"), "only a kernel of f64 may compute in f64");
#define FULL_PACK R"(Packed<(\w+8, 16|bool, 16|\w+16, 8|\w32, 4|\w64, 2)>)"
    expect(!has(instance, R"(\d, )" FULL_PACK) || moves_16_bytes("st"), "a full pack must be one store");
    expect(!has(instance, ">, (Staged<)?" FULL_PACK) || moves_16_bytes("ld"), "a full pack must be one load");
}

}  // namespace

nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* source, const char* name,
                               int count, const char* const* headers, const char* const* names) {
    last_source = source;
    return REAL(nvrtcCreateProgram)(program, source, name, count, headers, names);
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count, const char* const* options) {
    const nvrtcResult status = REAL(nvrtcCompileProgram)(program, count, options);
    // Several processes ask for the same kernel, and one check of it is enough.
    std::string request = last_source;
    for (int at = 0; at < count; at++) request += options[at];
    const std::string checked = BUILD "/kernels/checked-" + std::to_string(std::hash<std::string>()(request));
    if (status != NVRTC_SUCCESS || std::filesystem::exists(checked)) return status;
    check_code(program);

    std::vector<const char*> for_ampere(options, options + count);
    for (auto& option : for_ampere) {
        if (has(option, "^--gpu-architecture=")) option = "--gpu-architecture=sm_80";
    }
    nvrtcProgram twin;
    REAL(nvrtcCreateProgram)(&twin, last_source.c_str(), "sm_80.cu", 0, nullptr, nullptr);
    require(REAL(nvrtcCompileProgram)(twin, count, for_ampere.data()) == NVRTC_SUCCESS,
            "a kernel must compile for sm_80");
    check_code(twin);
    std::ofstream{checked};
    return nvrtcDestroyProgram(&twin);
}
