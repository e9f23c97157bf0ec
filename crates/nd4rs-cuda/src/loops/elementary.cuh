
// Elementary functions, on the domains that the formulas need, in the time that memory leaves.
//
// - For a result in f32, they are CUDA's own.
// - For a half, memory leaves time for about 30 instructions, so they are the hardware's
//   approximations, which give 16 bits or more.
// - In f64, CUDA's own branch, which keeps a thread's elements from sharing their constants and
//   overlapping. These do not.

// Each kernel defines it.
__device__ inline bool result_is_half();

template <class T, class Bound> __device__ T at_least(T x, Bound low) {
    return x < T(low) ? T(low) : x;
}

template <class T, class Bound> __device__ T at_most(T x, Bound high) {
    return x > T(high) ? T(high) : x;
}

template <class T, class Bound> __device__ T clamp(T x, Bound low, Bound high) {
    return at_most(at_least(x, low), high);
}

template <class T> __device__ T square(T x) { return x * x; }

// The coefficients run from the highest power down.
template <class T, class... Lower> __device__ T polynomial(T x, f64 highest, Lower... lower) {
    T sum = T(highest);
    return ((sum = fma(sum, x, T(lower))), ...);
}

// Within one unit of f32's last place, and to 20 bits in f64.
#ifdef __CUDA_ARCH__
__device__ inline f32 approximate_reciprocal(f32 x) {
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}
__device__ inline f64 approximate_reciprocal(f64 x) {
    asm("rcp.approx.ftz.f64 %0, %0;" : "+d"(x));
    return x;
}
#else
inline f32 approximate_reciprocal(f32 x) { return 1 / x; }
inline f64 approximate_reciprocal(f64 x) { return __hiloint2double(__double2hiint(1 / x), 0); }
#endif

// The dividend must be finite. The divisor and its reciprocal must be normal numbers.
__device__ inline f32 quotient(f32 dividend, f32 divisor) {
    return result_is_half() ? dividend * approximate_reciprocal(divisor) : dividend / divisor;
}

__device__ inline f64 quotient(f64 dividend, f64 divisor) {
    // Each of Newton's two steps doubles the digits.
    const f64 rough = approximate_reciprocal(divisor);
    const f64 reciprocal = fma(fma(-divisor, rough, 1.0), rough, rough), near = dividend * reciprocal;
    return fma(fma(-divisor, near, dividend), reciprocal, near);
}

// e^x as (1 + excess) * 2^power.
struct SplitExponential {
    f64 excess;
    i32 power;

    __device__ explicit SplitExponential(f64 x) {
        constexpr f64 LOG2_E = 1.4426950408889634, LN_2 = 0.6931471805599453, LN_2_REST = 2.3190468138462996e-17;
        // Adding this leaves the nearest integer in the low word.
        constexpr f64 ROUNDER = 0x1.8p52;
        const f64 shifted = fma(x, LOG2_E, ROUNDER), whole = shifted - ROUNDER;
        const f64 r = fma(whole, -LN_2_REST, fma(whole, -LN_2, x));
        const f64 series = polynomial(r, 1.0 / 6227020800, 1.0 / 479001600, 1.0 / 39916800, 1.0 / 3628800,
                                      1.0 / 362880, 1.0 / 40320, 1.0 / 5040, 1.0 / 720, 1.0 / 120, 1.0 / 24,
                                      1.0 / 6, 1.0 / 2);
        excess = fma(r * r, series, r);
        power = __double2loint(shifted);
    }

    // 2^(power + shift), which must be a normal number.
    __device__ f64 scale(u32 shift) const { return __hiloint2double((u32(power) + shift + 1023) << 20, 0); }
};

// For x up to 600.
__device__ inline f32 exponential(f32 x) { return result_is_half() ? __expf(x) : exp(x); }

__device__ inline f64 exponential(f64 x) {
    // It is scaled in two steps, as the result may be subnormal.
    const SplitExponential split(at_least(x, -750));
    return fma(split.scale(64), split.excess, split.scale(64)) * 0x1p-64;
}

// Nearer to 0 than this, the approximations would cancel, and three terms of a series do better.
constexpr f32 SERIES_REACH = 1.0f / 32;

// For x up to 0.
__device__ inline f32 exp_minus_one(f32 x) {
    if (!result_is_half()) return expm1(x);
    const f32 series = x * polynomial(x, 1.0 / 6, 1.0 / 2, 1), direct = __expf(x) - 1;
    return x > -SERIES_REACH ? series : direct;
}

__device__ inline f64 exp_minus_one(f64 x) {
    const SplitExponential split(at_least(x, -40));
    return fma(split.scale(0), split.excess, split.scale(0) - 1);
}

// For x from 0 to 1.
__device__ inline f32 log_one_plus(f32 x) {
    if (!result_is_half()) return log1p(x);
    const f32 series = x * polynomial(x, 1.0 / 3, -1.0 / 2, 1), direct = __logf(1 + x);
    return x < SERIES_REACH ? series : direct;
}

__device__ inline f64 log_one_plus(f64 x) {
    // It is 2 atanh(s). The first term, 2s, is x - sx, which leaves the largest part exact.
    const f64 s = quotient(x, 2 + x);
    const f64 series = polynomial(s * s, 2.0 / 31, 2.0 / 29, 2.0 / 27, 2.0 / 25, 2.0 / 23, 2.0 / 21, 2.0 / 19,
                                  2.0 / 17, 2.0 / 15, 2.0 / 13, 2.0 / 11, 2.0 / 9, 2.0 / 7, 2.0 / 5, 2.0 / 3);
    return fma(s, fma(s * s, series, -x), x);
}
