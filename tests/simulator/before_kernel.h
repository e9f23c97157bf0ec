// What CUDA gives a kernel, on the host. It includes nothing, as hundreds of kernels are built.

#define __device__
#define __global__
#define __launch_bounds__(threads)

namespace {

struct {
    unsigned x;
} blockIdx, threadIdx;

#define BOTH_FLOATS(name, parameters, ...)                              \
    float name parameters(float) { return __builtin_##name##f(__VA_ARGS__); } \
    double name parameters(double) { return __builtin_##name(__VA_ARGS__); }
#define ONE(T) (T x)
#define TWO(T) (T x, T y)
#define THREE(T) (T x, T y, T z)
BOTH_FLOATS(fabs, ONE, x)
BOTH_FLOATS(exp, ONE, x)
BOTH_FLOATS(expm1, ONE, x)
BOTH_FLOATS(log1p, ONE, x)
BOTH_FLOATS(tanh, ONE, x)
BOTH_FLOATS(copysign, TWO, x, y)
BOTH_FLOATS(fma, THREE, x, y, z)

template <class T> T normcdf(T x) { return T(__builtin_erfcl((long double)x / -__builtin_sqrtl(2)) / 2); }

float __fdividef(float x, float y) { return x / y; }
unsigned __float_as_uint(float value) { return __builtin_bit_cast(unsigned, value); }
float __uint_as_float(unsigned bits) { return __builtin_bit_cast(float, bits); }

float __double2float_rz(double value) {
    const float nearest = float(value);
    return fabs(double(nearest)) > fabs(value) ? __builtin_nextafterf(nearest, 0) : nearest;
}

}  // namespace
