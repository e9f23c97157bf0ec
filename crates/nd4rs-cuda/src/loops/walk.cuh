
// What the kernels share: finding their operands, and handing them to a formula.

// Where each operand is.
template <int OPERANDS> struct Places {
    char* of[OPERANDS];
};

// A loop, and the step of each operand along it.
template <int OPERANDS> struct Axis {
    u64 length;
    i64 bytes[OPERANDS];
};

// Nested loops over some operands, innermost first.
template <int RANK, int OPERANDS> struct Walk {
    Axis<OPERANDS> axes[RANK];

    // The places at the position with this number.
    __device__ Places<OPERANDS> from(Places<OPERANDS> places, u64 position) const {
#pragma unroll
        for (int axis = 0; axis < RANK; ++axis) {
            // What is left for the last axis is within it, so a walk of rank 1 never divides.
            const u64 outer = axis + 1 < RANK ? position / axes[axis].length : 0;
            const i64 steps = i64(position - outer * axes[axis].length);
#pragma unroll
            for (int operand = 0; operand < OPERANDS; ++operand) {
                places.of[operand] += steps * axes[axis].bytes[operand];
            }
            position = outer;
        }
        return places;
    }
};

// Calls the formula with `in` as its inputs.
template <class Formula, int LEFT, class Work, class... Later>
__device__ Work evaluate(Work parameter, const Work* in, Later... later) {
    if constexpr (LEFT == 0) {
        return Formula::of(parameter, later...);
    } else {
        return evaluate<Formula, LEFT - 1>(parameter, in, in[LEFT - 1], later...);
    }
}
