// cuBLASLt as NVIDIA documents it, by three plain loops. Its header comes only with a library of
// 400 MB, so the constants are repeated here.

#include <algorithm>
#include <cstring>
#include <map>

#include "simulator.h"

namespace {

enum Status { SUCCESS = 0, INVALID_VALUE = 7, NOT_SUPPORTED = 15 };
enum Type { F32 = 0, F64 = 1, F16 = 2, BF16 = 14 };
enum Compute { IN_F32 = 68, IN_F64 = 70, IN_TF32 = 77 };
enum Attribute { TRANSA = 3, TRANSB = 4, EPILOGUE = 7, BIAS_POINTER = 8 };
enum Preference { MAX_WORKSPACE = 1, REDUCTION_SCHEMES = 3, ALIGNMENT_OF_A = 5 };
constexpr std::uint64_t BIAS_EPILOGUE = 4, IN_OUTPUT_TYPE = 1 | 4, WORKSPACE = 1024;

std::size_t size_of(Type type) { return type == F64 ? 8 : type == F32 ? 4 : 2; }

struct Layout {
    Type type;
    std::uint64_t rows, columns;
    std::int64_t pitch;

    // Checks the address of an element, by columns.
    void* at(const void* first, std::uint64_t row, std::uint64_t column) const {
        const auto address = reinterpret_cast<std::uintptr_t>(first) + (row + column * pitch) * size_of(type);
        require_allocated(address, size_of(type));
        return reinterpret_cast<void*>(address);
    }

    double read(const void* first, std::uint64_t row, std::uint64_t column) const {
        const void* place = at(first, row, column);
        switch (type) {
            case F64: return *static_cast<const double*>(place);
            case F32: return *static_cast<const float*>(place);
            case F16: return *static_cast<const _Float16*>(place);
            default: return __builtin_bit_cast(float, std::uint32_t{*static_cast<const std::uint16_t*>(place)} << 16);
        }
    }

    void write(void* first, std::uint64_t row, std::uint64_t column, double value) const {
        void* place = at(first, row, column);
        const auto bits = __builtin_bit_cast(std::uint32_t, float(value));
        switch (type) {
            case F64: *static_cast<double*>(place) = value; break;
            case F32: *static_cast<float*>(place) = value; break;
            case F16: *static_cast<_Float16*>(place) = value; break;
            default: *static_cast<std::uint16_t*>(place) = value != value ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
        }
    }
};

// Attributes by number, each with its size and its value.
struct Settings {
    std::map<int, std::pair<std::size_t, std::uint64_t>> known;

    Status set(int attribute, const void* value, std::size_t bytes) {
        const auto found = known.find(attribute);
        if (found == known.end() || found->second.first != bytes) return INVALID_VALUE;
        std::memcpy(&found->second.second, value, bytes);
        return SUCCESS;
    }

    std::uint64_t operator[](int attribute) const { return known.at(attribute).second; }
};

struct Description {
    Compute compute;
    Type scales;
    Settings settings{{{TRANSA, {4, 0}}, {TRANSB, {4, 0}}, {EPILOGUE, {4, 1}}, {BIAS_POINTER, {8, 0}}}};
};

// The method that is chosen always needs all the alignment that it was promised.
struct Method {
    std::uint64_t alignments[4], unused[4];
};

struct Choice {
    Method method;
    std::size_t workspace;
    Status status;
    float waves;
    int reserved[4];
};

double as_tf32(double value) {
    return __builtin_bit_cast(float, (__builtin_bit_cast(std::uint32_t, float(value)) + 0x1000) & ~0x1fffu);
}

}  // namespace

extern "C" {

int cublasLtCreate(int** handle) { return *handle = new int(current_device()), SUCCESS; }
int cublasLtDestroy(int* handle) { return require(*handle == current_device(), "a handle's device must be current"), delete handle, SUCCESS; }

int cublasLtMatrixLayoutCreate(void** layout, int type, std::uint64_t rows, std::uint64_t columns, std::int64_t pitch) {
    return *layout = new Layout{Type(type), rows, columns, pitch}, SUCCESS;
}
int cublasLtMatrixLayoutDestroy(void* layout) { return delete static_cast<Layout*>(layout), SUCCESS; }

int cublasLtMatmulDescCreate(void** description, int compute, int scales) {
    return *description = new Description{Compute(compute), Type(scales)}, SUCCESS;
}
int cublasLtMatmulDescSetAttribute(void* description, int attribute, const void* value, std::size_t bytes) {
    return static_cast<Description*>(description)->settings.set(attribute, value, bytes);
}
int cublasLtMatmulDescDestroy(void* description) { return delete static_cast<Description*>(description), SUCCESS; }

int cublasLtMatmulPreferenceCreate(void** preference) {
    auto settings = new Settings{{{MAX_WORKSPACE, {8, 0}}, {REDUCTION_SCHEMES, {4, 7}}}};
    for (int matrix = 0; matrix < 4; ++matrix) settings->known[ALIGNMENT_OF_A + matrix] = {4, 256};
    return *preference = settings, SUCCESS;
}
int cublasLtMatmulPreferenceSetAttribute(void* preference, int attribute, const void* value, std::size_t bytes) {
    return static_cast<Settings*>(preference)->set(attribute, value, bytes);
}
int cublasLtMatmulPreferenceDestroy(void* preference) { return delete static_cast<Settings*>(preference), SUCCESS; }

int cublasLtMatmulAlgoGetHeuristic(int* handle, const void* described, const void* a_layout,
                                   const void* b_layout, const void* c_layout, const void* d_layout,
                                   const void* preferred, int, void* chosen, int* count) {
    const auto& description = *static_cast<const Description*>(described);
    const auto& preference = *static_cast<const Settings*>(preferred);
    const auto &a = *static_cast<const Layout*>(a_layout), &b = *static_cast<const Layout*>(b_layout);
    const auto& d = *static_cast<const Layout*>(d_layout);
    require(*handle == current_device(), "a handle's device must be current");
    require(!(preference[REDUCTION_SCHEMES] & IN_OUTPUT_TYPE), "partial sums must not be rounded");
    for (const Layout& layout : {a, b, d}) {
        if (!layout.rows || !layout.columns || layout.pitch < std::int64_t(layout.rows)) return INVALID_VALUE;
    }
    const bool is_double = a.type == F64, has_bias = description.settings[EPILOGUE] == BIAS_EPILOGUE;
    const bool widens = size_of(a.type) == 2 && d.type == F32;
    if (a.type != b.type || c_layout != d_layout || (d.type != a.type && (!widens || has_bias)) ||
        (description.compute == IN_F64) != is_double || description.scales != (is_double ? F64 : F32)) {
        return NOT_SUPPORTED;
    }

    // A real library may refuse a problem in three ways. This one finds a single row invalid, has no
    // method for a bias of one value, and turns down its own method for a sum of one term.
    if (d.columns == 1) return INVALID_VALUE;
    *count = !(has_bias && d.rows == 1);
    auto& choice = *static_cast<Choice*>(chosen) = {{}, std::min(WORKSPACE, preference[MAX_WORKSPACE]), SUCCESS};
    for (int matrix = 0; matrix < 4; ++matrix) choice.method.alignments[matrix] = preference[ALIGNMENT_OF_A + matrix];
    return SUCCESS;
}

int cublasLtMatmul(int* handle, const void* described, const void* alpha, const void* a_first,
                   const void* a_layout, const void* b_first, const void* b_layout, const void* beta,
                   const void* c_first, const void*, void* d_first, const void* d_layout,
                   const void* method, void* workspace, std::size_t workspace_bytes, void* stream) {
    const std::lock_guard held(memory_lock);
    const auto& [compute, scales, settings] = *static_cast<const Description*>(described);
    const auto &a = *static_cast<const Layout*>(a_layout), &b = *static_cast<const Layout*>(b_layout);
    const auto& d = *static_cast<const Layout*>(d_layout);
    const auto bias = reinterpret_cast<const void*>(settings[BIAS_POINTER]);
    require_current(stream);
    require(*handle == current_device(), "a handle's device must be current");
    require_allocated(reinterpret_cast<std::uintptr_t>(workspace), std::max(workspace_bytes, WORKSPACE));
    const void* const firsts[] = {a_first, b_first, c_first, d_first, bias};
    for (int matrix = 0; matrix < 5; ++matrix) {
        const auto alignment = static_cast<const Method*>(method)->alignments[std::min(matrix, 3)];
        require(reinterpret_cast<std::uintptr_t>(firsts[matrix]) % alignment == 0, "a matrix must be aligned as promised");
    }
    const auto scale = [scales = scales](const void* value) {
        return scales == F64 ? *static_cast<const double*>(value) : *static_cast<const float*>(value);
    };
    require(scale(alpha) == 1 && scale(beta) == 0, "the scales must be 1 and 0");

    const bool flips_a = settings[TRANSA], flips_b = settings[TRANSB];
    const std::uint64_t depth = flips_a ? a.rows : a.columns;
    if ((flips_a ? a.columns : a.rows) != d.rows || (flips_b ? b.rows : b.columns) != d.columns ||
        (flips_b ? b.columns : b.rows) != depth) {
        return INVALID_VALUE;
    }
    if (depth == 1) return NOT_SUPPORTED;
    for (std::uint64_t column = 0; column < d.columns; ++column) {
        for (std::uint64_t row = 0; row < d.rows; ++row) {
            double sum = settings[EPILOGUE] == BIAS_EPILOGUE ? d.read(bias, row, 0) : 0;
            for (std::uint64_t k = 0; k < depth; ++k) {
                const double x = flips_a ? a.read(a_first, k, row) : a.read(a_first, row, k);
                const double y = flips_b ? b.read(b_first, column, k) : b.read(b_first, k, column);
                sum += compute == IN_TF32 ? as_tf32(x) * as_tf32(y) : x * y;
            }
            d.write(d_first, row, column, sum);
        }
    }
    return SUCCESS;
}

}  // extern "C"
