
// The functions that formulas are made of. Each keeps a NaN, and none cancels in its tails.

constexpr f64 SELU_LAMBDA = 1.0507009873554805;
constexpr f64 SELU_LAMBDA_ALPHA = 1.7580993408473766;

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

// An alpha of 0 turns an infinity into 0, not NaN.
template <class T> __device__ T leak(T x, T value, T alpha) {
    return x < 0 ? (alpha == 0 ? 0 : alpha * value) : value;
}

template <class T> __device__ T sigmoid(T x) {
    const T decay = exp(-fabs(x));
    return (x < 0 ? decay : 1) / (1 + decay);
}

template <class T> __device__ T sigmoid_slope(T x) {
    const T decay = exp(-fabs(x));
    return decay / fma(decay, decay + 2, T(1));
}

template <class T> __device__ T tanh_slope(T x) { return 4 * sigmoid_slope(x + x); }

template <class T> __device__ T softplus(T x) { return at_least(x, 0) + log1p(exp(-fabs(x))); }

template <class T> __device__ T softsign(T x) {
    const T finite = clamp(x, -1e30, 1e30);
    return finite / (1 + fabs(finite));
}

template <class T> __device__ T logistic_loss(T x, T y) {
    // An infinite logit on the right side costs nothing.
    const T miss = x > 0 ? 1 - y : y;
    return (miss == 0 ? 0 : miss * fabs(x)) + log1p(exp(-fabs(x)));
}

// rational_tanh is AMPLITUDE * (1 - 1/p), where p = 1 + d + d^2 + 1.41645 d^4 and d = 2|x|/3.
constexpr f64 AMPLITUDE = 1.7159;
constexpr f64 QUARTIC = 1.41645 * 16 / 81;

// 1.5 (p - 1), whose leading term is exact.
template <class T> __device__ T rational_tanh_excess(T size) {
    return fma(fma(size * size, T(1.5 * QUARTIC), T(2.0 / 3)), size * size, size);
}

template <class T> __device__ T rational_tanh(T x) {
    const T excess = rational_tanh_excess(at_most(fabs(x), 1e6));
    return copysign(excess / (excess + T(1.5)) * T(AMPLITUDE), x);
}

template <class T> __device__ T rational_tanh_slope(T x) {
    // Here the slope has reached 0, and p is still finite.
    const T size = at_most(fabs(x), sizeof(T) == 8 ? 1e70 : 2.2e9);
    const T inverse = T(1.5) / (rational_tanh_excess(size) + T(1.5));
    const T rise = fma(fma(size * size, T(4 * QUARTIC), T(8.0 / 9)), size, T(2.0 / 3));
    return rise * T(AMPLITUDE) * inverse * inverse;
}

// A gate rises from 0 to 1, and is flat in any float beyond this.
constexpr int GATE_REACH = 1000;

template <class Gate, class T> __device__ T gated(T x) {
    return at_least(x, -GATE_REACH) * Gate::at(clamp(x, -GATE_REACH, GATE_REACH));
}

template <class Gate, class T> __device__ T gated_slope(T x) {
    const T near = clamp(x, -GATE_REACH, GATE_REACH);
    return fma(near, Gate::slope(near), Gate::at(near));
}

struct SwishGate {
    template <class T> static __device__ T at(T x) { return sigmoid(x); }
    template <class T> static __device__ T slope(T x) { return sigmoid_slope(x); }
};

struct MishGate {
    // tanh(ln(1 + e)) is n / (n + 2), where n = e (e + 2). From 20 on it is 1.
    template <class T> static __device__ T at(T x) {
        const T e = exp(at_most(x, 20)), n = e * (e + 2);
        return n / (n + 2);
    }
    template <class T> static __device__ T slope(T x) {
        const T e = exp(at_most(x, 30)), inverse = 2 / fma(e, e + 2, T(2));
        return x > 30 ? 0 : e * inverse * ((e + 1) * inverse);
    }
};

struct NormalGate {
    static constexpr f64 SQRT_2_PI = 2.5066282746310007;

    template <class T> static __device__ T bell(T x) { return exp(x * x * T(-0.5)); }
    template <class T> static __device__ T slope(T x) { return T(1 / SQRT_2_PI) * bell(x); }
    static __device__ f64 at(f64 x) { return normcdf(x); }

    // The CPU's rational form of the tail. normcdf takes twice the instructions, which is more than
    // memory leaves time for with halves.
    static __device__ f32 at(f32 x) {
        const f32 s = fabs(x);
        const f32 n = fma(fma(fma(1.9997447f, s, 16.310244f), s, 57.979073f), s, 94.55901f);
        const f32 d = fma(fma(fma(s + 9.402638f, s, 40.88557f), s, 94.79304f), s, 103.813156f);
        const f32 tail = bell(x) * __fdividef(d, fma(s, fma(f32(SQRT_2_PI), d, -n), 2 * d));
        return x < 0 ? tail : 1 - tail;
    }
};

struct SigmoidGeluGate {
    template <class T> static __device__ T at(T x) { return sigmoid(T(1.702) * x); }
    template <class T> static __device__ T slope(T x) {
        return T(1.702) * sigmoid_slope(T(1.702) * x);
    }
};

// (1 + tanh t) / 2 is sigmoid(2t).
struct TanhGeluGate {
    static constexpr f64 LINEAR = 1.5957691216057308, CUBIC = 0.07135481627260025;

    template <class T> static __device__ T logit(T x) { return x * fma(x * x, T(CUBIC), T(LINEAR)); }
    template <class T> static __device__ T at(T x) { return sigmoid(logit(x)); }
    template <class T> static __device__ T slope(T x) {
        return fma(x * x, T(3 * CUBIC), T(LINEAR)) * sigmoid_slope(logit(x));
    }
};
