
// The functions that formulas are made of. Each keeps a NaN, and none cancels in its tails.

constexpr f64 SELU_LAMBDA = 1.0507009873554805;
constexpr f64 SELU_LAMBDA_ALPHA = 1.7580993408473766;

// An alpha of 0 turns an infinity into 0, not NaN.
template <class T> __device__ T leak(T x, T value, T alpha) {
    return x < 0 ? (alpha == 0 ? 0 : alpha * value) : value;
}

template <class T> __device__ T sigmoid(T x) {
    const T decay = exponential(-fabs(x));
    return quotient(x < 0 ? decay : 1, 1 + decay);
}

template <class T> __device__ T sigmoid_slope(T x) {
    const T decay = exponential(-fabs(x));
    return quotient(decay, fma(decay, decay + 2, T(1)));
}

template <class T> __device__ T tanh_slope(T x) { return 4 * sigmoid_slope(x + x); }

template <class T> __device__ T softplus(T x) {
    return at_least(x, 0) + log_one_plus(exponential(-fabs(x)));
}

template <class T> __device__ T softsign(T x) {
    const T finite = clamp(x, -1e30, 1e30);
    return quotient(finite, 1 + fabs(finite));
}

template <class T> __device__ T logistic_loss(T x, T y) {
    // An infinite logit on the right side costs nothing.
    const T miss = x > 0 ? 1 - y : y;
    return (miss == 0 ? 0 : miss * fabs(x)) + log_one_plus(exponential(-fabs(x)));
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
    return copysign(quotient(excess, excess + T(1.5)) * T(AMPLITUDE), x);
}

template <class T> __device__ T rational_tanh_slope(T x) {
    // Here the slope has reached 0, and p is still finite.
    const T size = at_most(fabs(x), sizeof(T) == 8 ? 1e70 : 2.2e9);
    const T inverse = quotient(T(1.5), rational_tanh_excess(size) + T(1.5));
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
    // tanh(ln(1 + e)) is n / (n + 2), where n = e (e + 2). From 30 on it is 1.
    template <class T> static __device__ T at(T x) {
        const T e = exponential(at_most(x, 30));
        return quotient(e * (e + 2), fma(e, e + 2, T(2)));
    }
    template <class T> static __device__ T slope(T x) {
        const T e = exponential(at_most(x, 30)), inverse = quotient(T(2), fma(e, e + 2, T(2)));
        return x > 30 ? 0 : e * inverse * ((e + 1) * inverse);
    }
};

struct NormalGate {
    static constexpr f64 SQRT_2_PI = 2.5066282746310007;

    // exp(-x^2/2). The exponential would magnify the rounding of the square, so that is added back.
    template <class T> static __device__ T bell(T x) {
        const T half = x * T(-0.5), power = half * x, rounded = exponential(power);
        return result_is_half() ? rounded : fma(rounded, fma(half, x, -power), rounded);
    }
    template <class T> static __device__ T slope(T x) { return T(1 / SQRT_2_PI) * bell(x); }

    // The CPU's rational form of the tail: bell / (2 + s (sqrt(2 pi) - n/d)). normcdf takes twice the
    // instructions, which is more than memory leaves time for.
    template <class T> static __device__ T at(T x) {
        const T s = fabs(x), n = numerator(s), d = denominator(s);
        const T tail = bell(x) * quotient(d, fma(s, fma(T(SQRT_2_PI), d, -n), 2 * d));
        return x < 0 ? tail : 1 - tail;
    }

    static __device__ f32 numerator(f32 s) { return polynomial(s, 1.9997447, 16.310244, 57.979073, 94.55901); }
    static __device__ f32 denominator(f32 s) { return polynomial(s, 1, 9.402638, 40.88557, 94.79304, 103.813156); }
    static __device__ f64 numerator(f64 s) {
        return polynomial(s, 1.9999999999888645, 58.66235321438149, 844.2042837647144, 7718.765628416528,
                          49078.73657025618, 224423.73208438465, 738490.5537952818, 1693701.953076385,
                          2480739.84311646, 1805430.4309738309);
    }
    static __device__ f64 denominator(f64 s) {
        return polynomial(s, 1, 30.58449074333333, 460.43411662573345, 4433.944767104723, 30019.830253671564,
                          148694.53223565055, 544875.4684329033, 1460177.6536114835, 2750483.437966235,
                          3318112.2300816127, 1982118.118896198);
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
