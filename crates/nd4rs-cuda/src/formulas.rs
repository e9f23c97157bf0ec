//! What the kernels compute for each element, in CUDA C++.
//!
//! A formula names its inputs, then after a semicolon its parameter. All have the type `Work`: `f32`
//! or `f64` as on the CPU, or the type of an integer result. The functions are in `loops/math.cuh`
//! and `loops/elementary.cuh`.

use crate::loops::formulas;

// Each of these has the name of its op, and names its parameter as the op does.
formulas! {
    RELU(x; cutoff) = "at_least(x, cutoff)";
    RELU_BP(x, g; cutoff) = "x > cutoff ? g : 0";
    RELU6(x; cutoff) = "at_most(at_least(x, cutoff), 6)";
    RELU6_BP(x, g; cutoff) = "x > cutoff && x < 6 ? g : 0";
    THRESHOLDEDRELU(x; theta) = "x <= theta ? 0 : x";
    THRESHOLDEDRELU_BP(x, g; theta) = "x > theta ? g : 0";
    LRELU(x; alpha) = "leak(x, x, alpha)";
    LRELU_BP(x, g; alpha) = "leak(x, g, alpha)";
    PRELU(x, alpha) = "leak(x, x, alpha)";
    PRELU_BP(x, alpha, g) = "leak(x, g, alpha)";
    CRELU_BP(x, positive, negative) = "x > 0 ? positive : x < 0 ? -negative : 0";
    HARDTANH(x) = "clamp(x, -1, 1)";
    HARDTANH_BP(x, g) = "fabs(x) <= 1 ? g : 0";
    HARDSIGMOID(x) = "clamp((x + Work(2.5)) * Work(0.2), 0, 1)";
    HARDSIGMOID_BP(x, g) = "fabs(x) <= Work(2.5) ? g * Work(0.2) : 0";
    CUBE(x) = "x * x * x";
    CUBE_BP(x, g) = "g * x * 3 * x";
    RATIONALTANH(x) = "rational_tanh(x)";
    RATIONALTANH_BP(x, g) = "g * rational_tanh_slope(x)";
    ELU(x; alpha) = "x < 0 ? exp_minus_one(x) * alpha : x";
    ELU_BP(x, g; alpha) = "x < 0 ? exponential(x) * alpha * g : g";
    SELU(x) = "x > 0 ? x * Work(SELU_LAMBDA) : exp_minus_one(x) * Work(SELU_LAMBDA_ALPHA)";
    SELU_BP(x, g) = "g * (x > 0 ? Work(SELU_LAMBDA) : exponential(x) * Work(SELU_LAMBDA_ALPHA))";
    SOFTPLUS(x) = "softplus(x)";
    SOFTPLUS_BP(x, g) = "g * sigmoid(x)";
    LOGSIGMOID(x) = "-softplus(-x)";
    LOGSIGMOID_BP(x, g) = "g * sigmoid(-x)";
    SIGMOID(x) = "sigmoid(x)";
    SIGMOID_BP(x, g) = "g * sigmoid_slope(x)";
    TANH(x) = "tanh(x)";
    TANH_BP(x, g) = "g * tanh_slope(x)";
    RECTIFIEDTANH(x) = "tanh(at_least(x, 0))";
    RECTIFIEDTANH_BP(x, g) = "x > 0 ? g * tanh_slope(x) : 0";
    SOFTSIGN(x) = "softsign(x)";
    SOFTSIGN_BP(x, g) = "g * square(1 / (1 + fabs(x)))";
    SWISH(x) = "gated<SwishGate>(x)";
    SWISH_BP(x, g) = "g * gated_slope<SwishGate>(x)";
    MISH(x) = "gated<MishGate>(x)";
    MISH_BP(x, g) = "g * gated_slope<MishGate>(x)";
    GELU(x) = "gated<NormalGate>(x)";
    GELU_BP(x, g) = "g * gated_slope<NormalGate>(x)";
    BIASADD(x, bias) = "x + bias";
}

// The other forms and the parts of ops.
formulas! {
    TANH_GELU(x) = "gated<TanhGeluGate>(x)";
    TANH_GELU_BP(x, g) = "g * gated_slope<TanhGeluGate>(x)";
    SIGMOID_GELU(x) = "gated<SigmoidGeluGate>(x)";
    SIGMOID_GELU_BP(x, g) = "g * gated_slope<SigmoidGeluGate>(x)";
    WRAPPING_CUBE(x) = "Work(u64(x) * u64(x) * u64(x))";
    NEGATIVE_PART(x) = "at_least(0 - x, 0)";
    PRELU_ALPHA_BP(x, g) = "x < 0 ? g * x : 0";
    BIASED_RELU(sum, bias; cutoff) = "at_least(sum + bias, cutoff)";
    SCALED(x; factor) = "x * factor";
    HARD_GATED(x, scaled; shift) = "scaled + shift <= 0 ? 0 : x * at_most(scaled + shift, 1)";
    HARD_GATED_BP(scaled, g; shift) = "scaled + shift <= 0 ? 0 : scaled + shift >= 1 ? g : g * (2 * scaled + shift)";
    SHIFTED_FRACTION(x; shift) = "clamp(x + shift, 0, 1)";
    WHERE_AT_LEAST(x, g; bound) = "x >= bound ? g : 0";
    WHERE_AT_MOST(x, g; bound) = "x <= bound ? g : 0";
    COPY(x) = "x";
}

// The legacy helpers of losses and norms.
formulas! {
    NORM1_BP(x, g) = "x > 0 ? g : -g";
    LOGISTIC_LOSS(x, y) = "logistic_loss(x, y)";
    LOGISTIC_LOSS_BP(x, y) = "x > 0 ? 1 - y - sigmoid(-x) : sigmoid(x) - y";
    DIFFERENCE(x, y) = "x - y";
    IS_PEAK(x, peak) = "x == peak";
    SHARE_BELOW_PEAK(x, peak) = "x < peak ? exp(x - peak) : 0";
    LOG_SUM_EXP(peak, peaks, lesser) = "peak + log1p(lesser + (peaks - 1))";
}
