// The element types, under their names in nd4rs, and their conversions. No header is needed.

using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long long;
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using f32 = float;
using f64 = double;

// Rounds to odd, so that a second rounding to a half gives what a single one would.
__device__ inline f32 on_the_way_to_half(f64 value) {
    const f32 truncated = __double2float_rz(value);
    return __uint_as_float(__float_as_uint(truncated) | u32(f64(truncated) != value));
}

struct f16 {
    u16 bits;

    f16() = default;
    __device__ explicit f16(f64 value) : f16(on_the_way_to_half(value)) {}
#ifdef __CUDA_ARCH__
    __device__ explicit f16(f32 value) { asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value)); }
    __device__ explicit operator f32() const {
        f32 value;
        asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
        return value;
    }
#else
    explicit f16(f32 value) : bits(__builtin_bit_cast(u16, _Float16(value))) {}
    explicit operator f32() const { return f32(__builtin_bit_cast(_Float16, bits)); }
#endif
    __device__ explicit operator f64() const { return f64(f32(*this)); }
};

struct bf16 {
    u16 bits;

    bf16() = default;
    __device__ explicit bf16(f64 value) : bf16(on_the_way_to_half(value)) {}
    __device__ explicit bf16(f32 value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
        asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
#else
        const u32 wide = __float_as_uint(value);
        bits = value != value ? u16(0x7fff) : u16((wide + 0x7fff + (wide >> 16 & 1)) >> 16);
#endif
    }
    __device__ explicit operator f32() const { return __uint_as_float(u32(bits) << 16); }
    __device__ explicit operator f64() const { return f64(f32(*this)); }
};
