// What CUDA gives a kernel, on the host. It includes nothing, as hundreds of kernels are built.

#define __device__
#define __global__
#define __launch_bounds__(threads)
#define __shared__ static
// Threads run one at a time, so a block with a barrier runs twice: up to it, and then whole. That
// serves a kernel with one barrier, in its outermost function, and no other effect before it.
#define __syncthreads() if (barrier != PASSED) return void(barrier = REACHED)

namespace {

struct {
    unsigned x;
} blockIdx, threadIdx;

enum { UNSEEN, REACHED, PASSED } barrier;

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

float __expf(float x) { return __builtin_exp2f(x * 1.442695f); }
float __logf(float x) { return __builtin_log2f(x) * 0.6931472f; }

int __double2hiint(double value) { return __builtin_bit_cast(unsigned long long, value) >> 32; }
int __double2loint(double value) { return __builtin_bit_cast(unsigned long long, value); }
double __hiloint2double(unsigned high, unsigned low) { return __builtin_bit_cast(double, high * 0x100000000ull + low); }
unsigned __float_as_uint(float value) { return __builtin_bit_cast(unsigned, value); }
float __uint_as_float(unsigned bits) { return __builtin_bit_cast(float, bits); }

float __double2float_rz(double value) {
    const float nearest = float(value);
    return fabs(double(nearest)) > fabs(value) ? __builtin_nextafterf(nearest, 0) : nearest;
}

}  // namespace
